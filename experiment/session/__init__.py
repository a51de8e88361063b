"""Sessions: study files, counterbalancing, planning, recording, resuming and payment."""
