"""The renderer of lab sessions: a PsychoPy window in a process of its own."""
