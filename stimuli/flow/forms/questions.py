"""The screens of questionnaire items. Constructing one raises if it cannot be presented."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from yoked.core.errors import YokedError
from yoked.experiment.session.forms.items import (
    AnswerValue,
    AnyItem,
    ChoiceItem,
    LikertItem,
    NumberItem,
    TextItem,
)
from yoked.stimuli.flow.forms.layout import OptionLabel, lay_out_choice, lay_out_field
from yoked.stimuli.flow.forms.prompts import Entry, FormPrompter, Navigation
from yoked.stimuli.protocol import Flow
from yoked.stimuli.texts import Texts

_MAX_NUMBER_LENGTH = 15
_NUMBER_KEYS = frozenset([*"0123456789", "period", "comma", "minus"])

type Question = ChoiceQuestion | TypedQuestion
type QuestionResult = Entry[AnswerValue] | Navigation


class Option(NamedTuple):
    label: OptionLabel
    value: AnswerValue


def make_question(item: AnyItem, stem: str, texts: Texts, trigger_key: str | None) -> Question:
    match item:
        case LikertItem():
            options = _list_likert_options(item, texts)
        case ChoiceItem():
            options = number_options([(label, label) for label in item.options])
        case _:
            return TypedQuestion(item, stem, texts, trigger_key)
    if item.optional:
        options.append(Option(OptionLabel("", texts.format_text("form_no_answer")), None))
    return ChoiceQuestion(item.name, stem, item.text, options)


def number_options(labels_and_values: Sequence[tuple[str, AnswerValue]]) -> list[Option]:
    return [
        Option(OptionLabel(str(number), label), value)
        for number, (label, value) in enumerate(labels_and_values, 1)
    ]


def _list_likert_options(item: LikertItem, texts: Texts) -> list[Option]:
    """Label each row with its value, which is also its key if all values are single digits."""
    return [
        Option(OptionLabel(texts.format_number(value), "" if label == str(value) else label), value)
        for value, label in zip(item.values, item.scale, strict=True)
    ]


class ChoiceQuestion:
    def __init__(self, name: str, stem: str, text: str, options: Sequence[Option]) -> None:
        self.name = name
        self._values = [option.value for option in options]
        self._layout = lay_out_choice(stem, text, [option.label for option in options])

    def ask(
        self, prompter: FormPrompter, stored_values: Mapping[str, AnswerValue]
    ) -> Flow[QuestionResult]:
        """Return the confirmed value. An answer in `stored_values` is preselected."""
        is_answered = self.name in stored_values
        selected_index = self._values.index(stored_values[self.name]) if is_answered else None
        entry = yield from prompter.ask_choice(self._layout, selected_index)
        if isinstance(entry, Navigation):
            return entry
        return Entry(self._values[entry.value], entry.onset, entry.time)


class TypedQuestion:
    def __init__(
        self, item: NumberItem | TextItem, stem: str, texts: Texts, trigger_key: str | None
    ) -> None:
        self.name = item.name
        self._item = item
        self._texts = texts
        is_number = isinstance(item, NumberItem)
        if trigger_key and _is_needed_for_typing(trigger_key, is_number=is_number):
            raise YokedError(
                f"its answer is typed, and the scanner's trigger {trigger_key!r} could not be part "
                "of it; use `options` or a `scale`, or ask it in a study file without [scanner]"
            )
        self._max_length = item.max_length if isinstance(item, TextItem) else _MAX_NUMBER_LENGTH
        self._layout = lay_out_field(stem, item.text, self._max_length, is_narrow=is_number)

    def ask(
        self, prompter: FormPrompter, stored_values: Mapping[str, AnswerValue]
    ) -> Flow[QuestionResult]:
        """Repeat the item until its answer is valid. One in `stored_values` fills the field."""
        item = self._item
        initial_text = self._format_value(stored_values.get(self.name))
        onset = None
        is_invalid = False
        while True:
            entry = yield from prompter.ask_text(
                self._layout,
                self._max_length,
                initial_text=initial_text,
                hint_name=self._select_hint(prompter),
                note=self._describe_valid_numbers(item) if isinstance(item, NumberItem) else "",
                is_note_an_error=is_invalid,
            )
            if isinstance(entry, Navigation):
                return entry
            onset = entry.onset if onset is None else onset
            initial_text = ""
            if entry.value:
                value = (
                    item.parse_answer(entry.value) if isinstance(item, NumberItem) else entry.value
                )
                if value is not None:
                    return Entry(value, onset, entry.time)
                is_invalid = True
            elif result := (yield from self._resolve_empty_answer(prompter, onset)):
                return result

    def _resolve_empty_answer(
        self, prompter: FormPrompter, onset: float
    ) -> Flow[QuestionResult | None]:
        """Ask whether to skip or go back, so that a repeated key cannot. None means to retype."""
        text_names = ["form_retype"]
        if self._item.optional:
            text_names.append("form_no_answer")
        if prompter.can_go_back:
            text_names.append("form_previous_item")
        if len(text_names) == 1:
            return None
        options = number_options([(self._texts.format_text(name), name) for name in text_names])
        menu = ChoiceQuestion(self.name, "", self._texts.format_text("form_empty"), options)
        match (yield from menu.ask(prompter, {})):
            case Entry(value="form_no_answer", time=time):
                return Entry(None, onset, time)
            case Entry(value="form_previous_item"):
                return Navigation.BACK
            case _:
                return None

    def _select_hint(self, prompter: FormPrompter) -> str:
        if self._item.optional:
            return "form_type_or_skip"
        return "form_type_or_leave" if prompter.can_go_back else "form_type_answer"

    def _format_value(self, value: AnswerValue) -> str:
        if isinstance(value, float):
            decimal_mark = self._texts.format_text("decimal_mark")
            return np.format_float_positional(value, trim="-").replace(".", decimal_mark)
        return "" if value is None else str(value)

    def _describe_valid_numbers(self, item: NumberItem) -> str:
        match item.minimum, item.maximum:
            case None, None:
                range_text = ""
            case minimum, None:
                range_text = self._texts.format_text("form_minimum", minimum=minimum)
            case None, maximum:
                range_text = self._texts.format_text("form_maximum", maximum=maximum)
            case minimum, maximum:
                range_text = self._texts.format_text("form_range", minimum=minimum, maximum=maximum)
        text_name = "form_integer" if item.integer else "form_number"
        return self._texts.format_text(text_name, range=f" {range_text}".rstrip())


def _is_needed_for_typing(key: str, *, is_number: bool) -> bool:
    """Return whether an answer could contain the character of `key`; function keys have none."""
    return key in _NUMBER_KEYS if is_number else not re.fullmatch(r"f\d+", key)
