"""The screen of a session: scenes, texts, the window, response input and markers."""
