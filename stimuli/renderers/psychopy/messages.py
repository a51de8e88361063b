"""The JSON form of steps and reports."""

import itertools
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import Any

from yoked.stimuli.display import DisplayList, Drawable, Image, Polygon, Text
from yoked.stimuli.protocol import (
    MARKER_CODES,
    SUBMIT_KEY,
    FocusChange,
    Prompt,
    Report,
    Response,
    ResponseOption,
    ResponsePrompt,
    ScannerPrompt,
    Screen,
    Step,
    TextPrompt,
)

type Message = dict[str, Any]

_CACHE_CAPACITY = 500


class StepEncoder:
    """Sends each distinct drawable once, and then only its id.

    The renderer keeps one stimulus per id until a message evicts it. Beyond `cache_capacity`, the
    least recently used drawables are evicted, but never those of the current step.
    """

    def __init__(self, cache_capacity: int = _CACHE_CAPACITY) -> None:
        self._cache_capacity = cache_capacity
        self._ids_by_content: OrderedDict[Hashable, int] = OrderedDict()
        self._unused_ids = itertools.count()
        self._new_drawables: list[Message] = []
        self._step_ids: set[int] = set()

    def encode_step(self, step: Step) -> Message:
        self._new_drawables = []
        self._step_ids = set()
        screens = [self._encode_screen(screen) for screen in step.screens]
        prompt = self._encode_prompt(step.prompt) if step.prompt else None
        evicted_ids = []
        while len(self._ids_by_content) > max(self._cache_capacity, len(self._step_ids)):
            _, drawable_id = self._ids_by_content.popitem(last=False)
            evicted_ids.append(drawable_id)
        return {
            "drawables": self._new_drawables,
            "evicted_ids": evicted_ids,
            "screens": screens,
            "prompt": prompt,
        }

    def _encode_screen(self, screen: Screen) -> Message:
        return {
            "display_list": self._encode_display_list(screen.display_list),
            "scheduled_time": screen.scheduled_time,
            "marker_code": _get_marker_code(screen.marker_name),
            "is_interruptible": screen.is_interruptible,
        }

    def _encode_prompt(self, prompt: Prompt) -> Message:
        match prompt:
            case ResponsePrompt():
                return {
                    "type": "response",
                    "options": [self._encode_option(option) for option in prompt.options],
                    "timeout": prompt.timeout,
                    "automatic_response": prompt.automatic_response,
                }
            case TextPrompt():
                return {
                    "type": "text",
                    "text_field": _encode_drawable(prompt.text_field),
                    "max_length": prompt.max_length,
                    "submit_key": SUBMIT_KEY,
                    "submit_area": vars(prompt.submit_area) if prompt.submit_area else None,
                }
            case ScannerPrompt():
                return {
                    "type": "scanner",
                    "pulse_count": prompt.pulse_count,
                    "acknowledgement": self._encode_display_list(prompt.acknowledgement),
                    "marker_code": _get_marker_code(prompt.marker_name),
                    "emulated_repetition_seconds": prompt.emulated_repetition_seconds,
                }

    def _encode_option(self, option: ResponseOption) -> Message:
        return {
            "key": option.key,
            "area": vars(option.area) if option.area else None,
            "acknowledgement": self._encode_display_list(option.acknowledgement),
            "marker_code": _get_marker_code(option.marker_name),
        }

    def _encode_display_list(self, display_list: DisplayList | None) -> list[int] | None:
        if display_list is None:
            return None
        return [self._assign_id(drawable) for drawable in display_list]

    def _assign_id(self, drawable: Drawable) -> int:
        content: Hashable = drawable
        if isinstance(drawable, Polygon):
            content = (drawable.colour, *map(tuple, drawable.vertices))
        drawable_id = self._ids_by_content.get(content)
        if drawable_id is None:
            drawable_id = next(self._unused_ids)
            self._ids_by_content[content] = drawable_id
            self._new_drawables.append({"id": drawable_id, **_encode_drawable(drawable)})
        self._ids_by_content.move_to_end(content)
        self._step_ids.add(drawable_id)
        return drawable_id


def decode_report(message: Mapping[str, Any]) -> Report:
    response = message.get("response")
    return Report(
        onsets=message.get("onsets", ()),
        response=Response(**response) if response else None,
        interrupt_key=message.get("interrupt_key"),
        pulse_times=message["pulse_times"],
        focus_changes=[FocusChange(*change) for change in message["focus_changes"]],
    )


def _encode_drawable(drawable: Drawable) -> Message:
    match drawable:
        case Polygon():
            vertices = [(x, y) for x, y in drawable.vertices]
            return {"type": "polygon", "vertices": vertices, "colour": drawable.colour}
        case Text():
            return {"type": "text", **vars(drawable)}
        case Image():
            return {"type": "image", **vars(drawable), "path": str(drawable.path)}


def _get_marker_code(marker_name: str) -> int | None:
    return MARKER_CODES[marker_name] if marker_name else None
