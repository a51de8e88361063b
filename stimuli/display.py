"""Display lists: what a screen shows, as data that any renderer can draw.

The origin is the center of the screen, and y points up. An area of 4/3 by 1 is always visible.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from yoked.stimuli.colours import FOREGROUND_COLOUR
from yoked.stimuli.shapes import Outline


@dataclass(frozen=True)
class Polygon:
    """A filled polygon. `colour` is of the form "#RRGGBB"."""

    vertices: Outline
    colour: str

    def transform(self, scale: float, y_offset: float) -> Self:
        vertices = [(scale * x, scale * y + y_offset) for x, y in self.vertices]
        return replace(self, vertices=vertices)


@dataclass(frozen=True)
class Text:
    """Plain text in a box of `wrap_width` that is centered on (`x`, `y`).

    `height` is the font size, and `alignment` that of the lines in the box.
    """

    text: str
    x: float
    y: float
    height: float
    colour: str = FOREGROUND_COLOUR
    wrap_width: float = 1.15
    alignment: Literal["center", "left"] = "center"

    def transform(self, scale: float, y_offset: float) -> Self:
        return replace(
            self,
            x=scale * self.x,
            y=scale * self.y + y_offset,
            height=scale * self.height,
            wrap_width=scale * self.wrap_width,
        )


@dataclass(frozen=True)
class Image:
    """A PNG or JPEG file, centered on (`x`, `y`) and fitted into `width` by `height`.

    It keeps its aspect ratio.
    """

    path: Path
    x: float
    y: float
    width: float
    height: float

    def transform(self, scale: float, y_offset: float) -> Self:
        return replace(
            self,
            x=scale * self.x,
            y=scale * self.y + y_offset,
            width=scale * self.width,
            height=scale * self.height,
        )


type Drawable = Polygon | Text | Image
type DisplayList = list[Drawable]
"""The drawables of one screen, from back to front."""


def transform_display_list(display_list: DisplayList, scale: float, y_offset: float) -> DisplayList:
    """Return `display_list` scaled about the origin, and then moved up by `y_offset`."""
    return [drawable.transform(scale, y_offset) for drawable in display_list]
