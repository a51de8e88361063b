"""The model family of each task type, with the terms that only it uses."""
