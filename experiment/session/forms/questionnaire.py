"""Questionnaires and their sum scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple, Self, override

from pydantic import Field, model_validator

from yoked.core.errors import format_list
from yoked.experiment.session.forms.base import FormBlock, Name, Page
from yoked.experiment.session.forms.items import AnswerValue, AnyItem, LikertItem

TOTAL_SCORE_NAME = "score"
MISSING_COUNT_NAME = "missing"


class Scores(NamedTuple):
    sums: dict[str, int | None]
    """By `TOTAL_SCORE_NAME` and by subscale. A sum with an unanswered item is None."""
    missing_count: int
    """The number of unanswered Likert items."""


class Questionnaire(FormBlock):
    """`parse_form_block` has already applied the study file's shared keys to each item."""

    records_answers: ClassVar[bool] = True

    type: Literal["questionnaire"] = "questionnaire"
    pages: tuple[Page, ...] = ()
    """The introduction."""
    stem: str = ""
    """A text above every item."""
    items: tuple[AnyItem, ...] = Field(min_length=1)
    subscales: dict[Name, tuple[str, ...]] = Field(default_factory=dict)
    """The names of the items of each subscale."""

    @model_validator(mode="after")
    def _check_unique_names(self) -> Self:
        name_counts = Counter(self.list_column_names())
        if duplicates := [name for name, count in name_counts.items() if count > 1]:
            raise ValueError(
                f"the column {format_list(duplicates)} would occur twice; items and subscales "
                f"need distinct names other than {TOTAL_SCORE_NAME} and {MISSING_COUNT_NAME}"
            )
        return self

    @property
    def likert_items(self) -> list[LikertItem]:
        return [item for item in self.items if isinstance(item, LikertItem)]

    @override
    def list_pages(self) -> Sequence[Page]:
        return self.pages

    @override
    def estimate_duration(self) -> float:
        return super().estimate_duration() + sum(item.estimate_duration() for item in self.items)

    def make_column_name(self, name: str) -> str:
        """Return the column of an item or a score in the participants table."""
        return f"{self.name}_{name}"

    def list_column_names(self) -> list[str]:
        names = [item.name for item in self.items]
        if self.likert_items:
            names += [TOTAL_SCORE_NAME, *self.subscales, MISSING_COUNT_NAME]
        return [self.make_column_name(name) for name in names]

    def compute_scores(self, values: Mapping[str, AnswerValue]) -> Scores:
        """Return the sums of the Likert items, given the answers by item name."""
        item_scores = {
            item.name: item.compute_score(value)
            for item in self.likert_items
            if isinstance(value := values.get(item.name), int)
        }
        all_names = [item.name for item in self.likert_items]
        sums: dict[str, int | None] = {}
        for score_name, item_names in {TOTAL_SCORE_NAME: all_names, **self.subscales}.items():
            is_complete = all(name in item_scores for name in item_names)
            sums[score_name] = (
                sum(map(item_scores.__getitem__, item_names)) if is_complete else None
            )
        return Scores(sums, len(all_names) - len(item_scores))
