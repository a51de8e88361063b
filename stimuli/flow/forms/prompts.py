"""The three kinds of form screen: a page, a list of options, and a text field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from yoked.stimuli.colours import ERROR_COLOUR, MUTED_COLOUR
from yoked.stimuli.display import DisplayList
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.forms.layout import (
    BACK_AREA,
    NEXT_AREA,
    ChoiceLayout,
    FieldLayout,
    draw_footer,
)
from yoked.stimuli.protocol import CONTINUE_KEY, SUBMIT_KEY, Flow, ResponseOption, TextPrompt

BACK_KEY = "backspace"
_UP_KEY = "up"
_DOWN_KEY = "down"
NAVIGATION_KEYS = (CONTINUE_KEY, SUBMIT_KEY, BACK_KEY, _UP_KEY, _DOWN_KEY)
_DIGITS = frozenset("0123456789")


class Navigation(Enum):
    """The result of a screen that has not been answered."""

    BACK = auto()
    NEXT = auto()


class Entry[Value](NamedTuple):
    """A confirmed input."""

    value: Value
    onset: float
    """When the screen first appeared."""
    time: float


@dataclass(frozen=True)
class FormPrompter:
    """Shows one screen of a form. For a watched agent, each method returns `Navigation.NEXT`."""

    controller: ScreenController
    progress: str
    can_go_back: bool

    def show_page(self, display_list: DisplayList) -> Flow[Navigation]:
        footer = self._draw_footer("", "form_next")
        options = self._list_button_options(can_continue=True)
        key = yield from self.controller.ask_for_key("page", [*display_list, *footer], options)
        return Navigation.BACK if key == BACK_KEY else Navigation.NEXT

    def ask_choice(
        self, layout: ChoiceLayout, selected_index: int | None = None
    ) -> Flow[Entry[int] | Navigation]:
        """Return the index of an option that was selected, and then confirmed by another key."""
        controller = self.controller
        keys = self._list_row_keys(layout)
        options = [
            *map(controller.make_option, keys, layout.areas, strict=True),
            ResponseOption(_UP_KEY),
            ResponseOption(_DOWN_KEY),
        ]
        onset = None
        while True:
            has_selection = selected_index is not None
            hint_name = "form_selected" if has_selection else self._select_hint(keys)
            footer = self._draw_footer(hint_name, "form_confirm" if has_selection else "")
            response = yield from controller.ask_for_response(
                "item" if onset is None else None,
                [*layout.draw(selected_index), *footer],
                [*options, *self._list_button_options(can_continue=has_selection)],
            )
            onset = controller.last_onset if onset is None else onset
            if response is None:
                return Navigation.NEXT
            if response.key == BACK_KEY:
                return Navigation.BACK
            if response.key in keys:
                selected_index = keys.index(response.key)
            elif response.key in (_UP_KEY, _DOWN_KEY):
                selected_index = _move_selection(selected_index, response.key, len(keys))
            elif selected_index is not None:
                return Entry(selected_index, onset, response.time)

    def ask_text(
        self,
        layout: FieldLayout,
        max_length: int,
        *,
        initial_text: str,
        hint_name: str,
        note: str,
        is_note_an_error: bool,
    ) -> Flow[Entry[str] | Navigation]:
        """Return the submitted text. `BACK_KEY` deletes a character here."""
        controller = self.controller
        footer = replace(self, can_go_back=False)._draw_footer(hint_name, "form_confirm")
        display_list = [*layout.display_list, *footer]
        if note:
            colour = ERROR_COLOUR if is_note_an_error else MUTED_COLOUR
            display_list.append(replace(layout.note, text=note, colour=colour))
        if controller.speed:
            yield from controller.ask_for_response("item", display_list, [])
            return Navigation.NEXT
        submit_area = NEXT_AREA if controller.is_mouse_enabled else None
        prompt = TextPrompt(replace(layout.text_field, text=initial_text), max_length, submit_area)
        response = yield from controller.show_prompt("item", display_list, prompt)
        assert response is not None
        return Entry(response.text.strip(), controller.last_onset, response.time)

    def _list_row_keys(self, layout: ChoiceLayout) -> list[str]:
        """Return the digit of each row, or else a name that no key has, for clicks."""
        scanner = self.controller.scanner
        numbers = [label.number for label in layout.labels]
        has_digit_keys = set(filter(None, numbers)) <= _DIGITS
        if scanner and scanner.trigger in numbers:
            has_digit_keys = False
        return [
            number if number and has_digit_keys else f"row_{index}"
            for index, number in enumerate(numbers)
        ]

    def _select_hint(self, row_keys: Sequence[str]) -> str:
        if self.controller.is_mouse_enabled:
            return "form_choose_by_click"
        return "form_choose_by_digit" if row_keys[0] in _DIGITS else "form_choose_by_arrow"

    def _list_button_options(self, *, can_continue: bool) -> list[ResponseOption]:
        options = []
        if can_continue:
            options.append(self.controller.make_option(CONTINUE_KEY, NEXT_AREA))
            options.append(ResponseOption(SUBMIT_KEY))
        if self.can_go_back:
            options.append(self.controller.make_option(BACK_KEY, BACK_AREA))
        return options

    def _draw_footer(self, hint_name: str, next_label_name: str) -> DisplayList:
        back_label_name = "form_back" if self.can_go_back else ""
        hint, back_label, next_label = (
            self.controller.texts.format_text(name) if name else ""
            for name in (hint_name, back_label_name, next_label_name)
        )
        return draw_footer(hint, self.progress, back_label, next_label)


def _move_selection(selected_index: int | None, key: str, option_count: int) -> int:
    if selected_index is None:
        return 0 if key == _DOWN_KEY else option_count - 1
    step = 1 if key == _DOWN_KEY else -1
    return min(max(selected_index + step, 0), option_count - 1)
