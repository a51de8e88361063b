"""The HTML pages of all analyses, with their figures and their findings as text."""
