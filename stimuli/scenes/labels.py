"""Single lines of text that shrink to fit their space."""

from yoked.stimuli.colours import FOREGROUND_COLOUR
from yoked.stimuli.display import Text

_CHARACTER_WIDTH = 0.62
"""The approximate width of a digit or lowercase letter, as a fraction of the font size."""


def fit_text(
    text: str, x: float, y: float, height: float, max_width: float, colour: str = FOREGROUND_COLOUR
) -> Text:
    """Return `text` with the font size `height`, or a smaller one if it exceeds `max_width`."""
    max_height = max_width / (_CHARACTER_WIDTH * max(len(text), 1))
    return Text(text, x, y, min(height, max_height), colour)
