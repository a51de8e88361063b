"""The visits of a study, and the assignment of conditions to them."""

from collections.abc import Collection
from typing import Self

from pydantic import Field, field_serializer, model_validator

from yoked.core.errors import YokedError, format_list
from yoked.core.settings import Settings

MAX_VISIT_COUNT = 100


class Visits(Settings):
    """The `[visits]` table of a study file."""

    count: int | None = Field(default=None, ge=1, le=MAX_VISIT_COUNT)
    """The number of visits. Defaults to the length of `orders`' entries or of `conditions`."""
    conditions: tuple[str, ...] = Field(default=(), max_length=MAX_VISIT_COUNT)
    """One condition per visit, in the orders of a balanced Latin square."""
    orders: tuple[tuple[str, ...], ...] = ()
    """The orders of conditions that participants cycle through, in place of the Latin square."""
    blinded: bool = False
    """Whether conditions are assigned elsewhere, so that records name only the visit."""

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        if self.blinded and self.orders:
            raise ValueError(
                "orders would reveal blinded conditions; remove them, and name the conditions in "
                "a participants file at analysis"
            )
        orders = self.orders or [self.conditions]
        if not self.count and not orders[0]:
            raise ValueError('give conditions = ["drug", "placebo"], or count = 2')
        if self.orders or self.conditions:
            for order in orders:
                self._check_order(order)
        return self

    def _check_order(self, order: tuple[str, ...]) -> None:
        if len(order) != self.visit_count:
            raise ValueError(
                f"{list(order)} must have one condition for each of {self.visit_count} visits"
            )
        if any(not condition or condition != condition.strip() for condition in order):
            raise ValueError(f"{list(order)} has an empty condition, or spaces around one")
        # Conditions are part of file names, which can be case-insensitive.
        if len({condition.casefold() for condition in order}) < len(order):
            raise ValueError(
                f"{list(order)} repeats a condition, but each visit needs its own records; "
                "number the repeats, as in drug1 and drug2"
            )
        unknown_conditions = set(order) - set(self.conditions)
        if self.conditions and unknown_conditions:
            raise ValueError(
                f"orders has {format_list(sorted(unknown_conditions))}, which conditions lacks"
            )

    @field_serializer("conditions")
    def _mask_conditions(self, conditions: tuple[str, ...]) -> tuple[str, ...]:
        """Keep the names of blinded conditions out of the journals."""
        if not self.blinded:
            return conditions
        return tuple(f"blinded{number}" for number in range(1, len(conditions) + 1))

    @property
    def visit_count(self) -> int:
        return self.count or len(self.orders[0] if self.orders else self.conditions)

    @property
    def order_count(self) -> int:
        """The number of consecutive participants that cover all orders of conditions."""
        return max(len(self._list_orders()), 1)

    def select_condition(self, participant_number: int, visit: int) -> str:
        """Return the recorded condition of a visit. Participant 1 has the first order."""
        if self.blinded or not (orders := self._list_orders()):
            return f"visit{visit}"
        return orders[(participant_number - 1) % len(orders)][visit - 1]

    def compute_set_number(self, participant_number: int) -> int:
        """Return 1 for the first `order_count` participants, 2 for the next, and so on.

        All other counterbalancing depends on this number only, so it is crossed with the order of
        conditions.
        """
        return (participant_number - 1) // self.order_count + 1

    def _list_orders(self) -> list[tuple[str, ...]]:
        if self.orders:
            return list(self.orders)
        rows = make_balanced_latin_square(len(self.conditions))
        return [tuple(self.conditions[index] for index in row) for row in rows]


def make_balanced_latin_square(size: int) -> list[list[int]]:
    """Return the rows of a Williams design, of which the first is 0, 1, ..., `size` - 1.

    Each index occurs equally often in each column, and directly after each other index. An odd
    `size` above 1 needs twice as many rows.
    """
    offsets = [(column + 1) // 2 if column % 2 else -column // 2 % size for column in range(size)]
    rows = [[offsets.index((offset + shift) % size) for offset in offsets] for shift in range(size)]
    if size > 1 and size % 2:
        rows += [row[::-1] for row in rows]
    return rows


def includes_visit(block_visits: Collection[int], visit: int | None) -> bool:
    """Return whether a block that lists `block_visits` is part of `visit`; empty means all."""
    return visit is None or not block_visits or visit in block_visits


def check_visit_options(visits: Visits | None, visit: int | None, condition: str) -> None:
    """Raise unless the `visit` and `condition` of a session fit its study's `visits`."""
    if visits is None:
        if visit is not None:
            raise YokedError(
                "`visit` needs a study file with a [visits] table; without one, distinguish a "
                "participant's sessions by their condition",
                parameter="visit",
            )
        return
    if visit is None:
        raise YokedError(
            f"this study has visits; give `visit`, from 1 to {visits.visit_count}",
            parameter="visit",
        )
    if visit not in range(1, visits.visit_count + 1):
        raise YokedError(
            f"`visit` must be from 1 to {visits.visit_count} in this study, not {visit!r}",
            parameter="visit",
        )
    if condition:
        raise YokedError(
            "the study file's [visits] table sets the condition of each visit; omit `condition`",
            parameter="condition",
        )
