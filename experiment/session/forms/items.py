"""The items of a questionnaire. Field names are stored keys."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from yoked.core.settings import Settings
from yoked.experiment.session.forms.base import Name, NonBlankText, estimate_reading_seconds

MAX_OPTION_COUNT = 11
MAX_TEXT_LENGTH = 400

type AnswerValue = int | float | str | bool | None
"""A Likert value before reversal, an option's label, a number or a text; None if skipped."""


class Item(Settings):
    answer_seconds: ClassVar[float] = 4.0
    """The expected time for an answer, without that for reading `text`."""

    text: NonBlankText
    name: Name
    """The default is the item's number, from 1."""
    optional: bool = False

    def estimate_duration(self) -> float:
        return estimate_reading_seconds(self.text) + self.answer_seconds


class LikertItem(Item):
    type: Literal["likert"] = "likert"
    scale: tuple[str, ...] = Field(min_length=2, max_length=MAX_OPTION_COUNT)
    """The label of each value, from the lowest. A label may be empty."""
    scale_start: int = 1
    """The value of the first label."""
    reversed: bool = False

    @property
    def values(self) -> range:
        return range(self.scale_start, self.scale_start + len(self.scale))

    def compute_score(self, value: int) -> int:
        """Return the contribution of `value` to a sum."""
        return self.values[0] + self.values[-1] - value if self.reversed else value


class ChoiceItem(Item):
    type: Literal["choice"] = "choice"
    options: tuple[NonBlankText, ...] = Field(min_length=2, max_length=MAX_OPTION_COUNT)

    @model_validator(mode="after")
    def _check_unique_options(self) -> Self:
        if len(set(self.options)) < len(self.options):
            raise ValueError("options must differ from each other")
        return self


class NumberItem(Item):
    answer_seconds: ClassVar[float] = 6.0

    type: Literal["number"] = "number"
    minimum: float | None = None
    maximum: float | None = None
    integer: bool = False

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.minimum is None or self.maximum is None:
            return self
        if self.minimum > self.maximum:
            raise ValueError(f"minimum={self.minimum:g} exceeds maximum={self.maximum:g}")
        if self.integer and self.maximum // 1 < self.minimum:
            raise ValueError("there is no integer from minimum to maximum")
        return self

    def parse_answer(self, text: str) -> int | float | None:
        """Return the number in `text`, with a decimal point or comma; None if it is invalid."""
        normalized_text = text.strip().replace(",", ".").replace("−", "-")
        # Digit groups, as in "1,000", are invalid for an integer rather than read as 1.
        pattern = r"[+-]?\d+" if self.integer else r"[+-]?(\d+\.?\d*|\.\d+)"
        if not re.fullmatch(pattern, normalized_text):
            return None
        value = int(normalized_text) if self.integer else float(normalized_text)
        is_too_low = self.minimum is not None and value < self.minimum
        is_too_high = self.maximum is not None and value > self.maximum
        return None if is_too_low or is_too_high else value


class TextItem(Item):
    answer_seconds: ClassVar[float] = 30.0

    type: Literal["text"] = "text"
    max_length: int = Field(default=200, ge=1, le=MAX_TEXT_LENGTH)


AnyItem = Annotated[LikertItem | ChoiceItem | NumberItem | TextItem, Field(discriminator="type")]

ITEM_TYPES: dict[str, type[Item]] = {
    "likert": LikertItem,
    "choice": ChoiceItem,
    "number": NumberItem,
    "text": TextItem,
}
