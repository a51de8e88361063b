"""The PsychoPy window. Importing this module requires a display."""

import statistics
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from PIL import Image, ImageOps
from psychopy import core, visual

from .devices import InputDevices
from .errors import RendererError
from .events import InputEvent

_ASPECT_RATIO = 4 / 3
_WINDOWED_SIZE = (1024, 768)
_CALIBRATION_FLIP_COUNT = 12


class Window:
    """Coordinates are centered, in units in which an area of 4/3 by 1 fits the window."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._window = visual.Window(
            _WINDOWED_SIZE,
            fullscr=settings["is_fullscreen"],
            screen=settings["monitor_number"] - 1,
            color=settings["background_colour"],
            units="pix",
            title="yoked",
            checkTiming=False,
            autoLog=False,
        )
        self._pixel_density = 2 if self._window.useRetina else 1
        width, height = self._window.size / self._pixel_density
        self.width = int(width)
        self.height = int(height)
        self._pixels_per_unit = float(min(height, width / _ASPECT_RATIO))
        self._window.mouseVisible = settings["is_mouse_visible"]
        self._devices = InputDevices(self._window, self._to_units, settings["keys"]["stop"])
        self.keyboard_backend = self._devices.keyboard_backend
        # Typed text reaches only the window with the focus, which the terminal may have kept.
        self._window.winHandle.activate()
        flip_times = [self.flip() for _ in range(_CALIBRATION_FLIP_COUNT)]
        self.frame_seconds = statistics.median(end - start for start, end in pairwise(flip_times))
        # Opening the window moves the focus, which is not an event of the session.
        self.poll_events()

    def get_time(self) -> float:
        """Return the seconds on the monotonic clock that flips and input events use."""
        return float(core.monotonicClock.getTime())

    def poll_events(self) -> list[InputEvent]:
        return self._devices.poll_events()

    def create_stimulus(self, drawable: Mapping[str, Any]) -> Any:
        """Return an object whose `draw` method draws `drawable` into the back buffer."""
        match drawable["type"]:
            case "polygon":
                return self._create_polygon(drawable)
            case "text":
                return self._create_text(drawable)
            case _:
                return self._create_image(drawable)

    def clear(self) -> None:
        """Discard what has been drawn since the last flip."""
        self._window.clearBuffer()

    def flip(self) -> float:
        """Show what has been drawn, and return the time at which it appeared."""
        self._window.flip()
        return self.get_time()

    def close(self) -> None:
        self._window.close()

    def _create_polygon(self, polygon: Mapping[str, Any]) -> Any:
        return visual.ShapeStim(
            self._window,
            vertices=[self._to_pixels(x, y) for x, y in polygon["vertices"]],
            fillColor=polygon["colour"],
            lineColor=None,
            autoLog=False,
        )

    def _create_text(self, text: Mapping[str, Any]) -> Any:
        return visual.TextStim(
            self._window,
            text["text"],
            pos=self._to_pixels(text["x"], text["y"]),
            height=text["height"] * self._pixels_per_unit,
            wrapWidth=text["wrap_width"] * self._pixels_per_unit,
            alignText=text["alignment"],
            color=text["colour"],
            autoLog=False,
        )

    def _create_image(self, image: Mapping[str, Any]) -> Any:
        try:
            with Image.open(image["path"]) as file:
                pixels = ImageOps.exif_transpose(file).convert("RGBA")
        except (OSError, Image.DecompressionBombError) as error:
            message = f"cannot read the image {image['path']} ({error})"
            raise RendererError("session", message) from None
        max_width, max_height = self._to_pixels(image["width"], image["height"])
        scale = min(max_width / pixels.width, max_height / pixels.height)
        # With its edges on whole pixels, the image needs no interpolation, which darkens them.
        width, height = (2 * max(round(scale * length / 2), 1) for length in pixels.size)
        x, y = self._to_pixels(image["x"], image["y"])
        density = self._pixel_density
        return visual.ImageStim(
            self._window,
            pixels.resize((density * width, density * height), Image.Resampling.LANCZOS),
            pos=(round(x), round(y)),
            size=(width, height),
            interpolate=False,
            autoLog=False,
        )

    def _to_pixels(self, x: float, y: float) -> tuple[float, float]:
        return x * self._pixels_per_unit, y * self._pixels_per_unit

    def _to_units(self, pixel_x: float, pixel_y: float) -> tuple[float, float]:
        """Convert a position from pyglet, whose origin is the lower left corner."""
        x = (pixel_x - self.width / 2) / self._pixels_per_unit
        y = (pixel_y - self.height / 2) / self._pixels_per_unit
        return x, y
