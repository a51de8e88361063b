"""The conversion of a participant's score into money."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic import Field

from yoked.core.settings import Settings


class BlockScore(NamedTuple):
    points: float
    per_point: float | None
    """The rate of the block, or None for that of the study."""


class Payment(Settings):
    """The `[payment]` table of a study file."""

    base: float = Field(default=0.0, ge=0)
    """The amount that every participant receives."""
    per_point: float = Field(default=0.0, ge=0)
    """The bonus per point, unless a block overrides it. The total bonus is never below 0."""
    most: float | None = Field(default=None, ge=0)
    """The maximum payment."""
    currency: str = "€"

    def compute_amount(self, scores: Iterable[BlockScore]) -> float:
        """Return `base` plus the bonus for `scores`, at most `most`, rounded to two decimals."""
        bonus = 0.0
        for score in scores:
            rate = self.per_point if score.per_point is None else score.per_point
            bonus += rate * score.points
        amount = self.base + max(bonus, 0)
        if self.most is not None:
            amount = min(amount, self.most)
        return round(amount, 2)
