"""The stimuli of a window, under the ids that the client assigns to drawables."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

Drawable = Mapping[str, Any]


class StimulusCache:
    """Building a stimulus can take longer than a frame, so each is built once and in advance."""

    def __init__(self, create_stimulus: Callable[[Drawable], Any]) -> None:
        self._create_stimulus = create_stimulus
        self._unbuilt_drawables: dict[int, Drawable] = {}
        self._stimuli: dict[int, Any] = {}

    def update(self, drawables: Iterable[Drawable], evicted_ids: Iterable[int]) -> None:
        for drawable_id in evicted_ids:
            self._unbuilt_drawables.pop(drawable_id, None)
            self._stimuli.pop(drawable_id, None)
        self._unbuilt_drawables.update((drawable["id"], drawable) for drawable in drawables)

    def build_next(self, drawable_ids: Iterable[int]) -> bool:
        """Build the first of `drawable_ids` that is unbuilt, and return whether there was one."""
        for drawable_id in drawable_ids:
            if drawable_id in self._unbuilt_drawables:
                drawable = self._unbuilt_drawables.pop(drawable_id)
                self._stimuli[drawable_id] = self._create_stimulus(drawable)
                return True
        return False

    def draw(self, drawable_ids: Iterable[int]) -> None:
        """Draw stimuli that have been built."""
        for drawable_id in drawable_ids:
            self._stimuli[drawable_id].draw()
