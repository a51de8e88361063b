"""The selection of a monitor, which must precede the import of `psychopy.visual`."""

import sys

import pyglet

from .errors import RendererError


def prepare_monitor(monitor_number: int) -> None:
    """Raise if the monitor does not exist, in which case PsychoPy would use the first."""
    screens = pyglet.canvas.get_display().get_screens()
    if monitor_number <= len(screens):
        return
    if _has_x_screen(monitor_number - 1):
        # pyglet's hidden window would be on the default screen, whose context cannot be shared.
        pyglet.options["shadow_window"] = False
        return
    sizes = [
        f"{number} ({screen.width}×{screen.height})" for number, screen in enumerate(screens, 1)
    ]
    raise RendererError(
        "display",
        f"monitor={monitor_number} does not exist; connect it and extend the desktop to it, or "
        f"choose from: {', '.join(sizes)}",
    )


def _has_x_screen(screen_index: int) -> bool:
    """Return whether X11 has this separate screen, which the default display does not list."""
    if sys.platform != "linux":
        return False
    try:
        pyglet.canvas.Display(x_screen=screen_index)
    except pyglet.canvas.xlib.NoSuchDisplayException:
        return False
    return True
