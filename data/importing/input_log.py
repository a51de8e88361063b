"""The record of every file, player and row of the input that is not imported."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum


class RowKind(StrEnum):
    """Why an input row is not a trial. Each value follows a count in the import report."""

    TITLE = "above the header"
    UNITS = "of units or dashes below the header"
    EMPTY = "empty"
    REPEATED_HEADER = "repeating the header"
    FOOTER = "in a footer"
    FILTERED = "excluded by --where"
    OUTSIDE_LOOP = "outside the trial loop"
    MERGED = "merged into a trial"
    OTHER_EVENT = "of other events"


@dataclass(frozen=True)
class InputLog:
    read_row_count: int = 0
    """The rows of all files that were read, except for the header of each."""
    dropped_row_counts: Counter[RowKind] = field(default_factory=Counter)
    warnings: tuple[tuple[str, str], ...] = ()
    """The topic and the item of each omission or repair, such as a skipped file."""

    def __add__(self, other: InputLog) -> InputLog:
        return InputLog(
            self.read_row_count + other.read_row_count,
            self.dropped_row_counts + other.dropped_row_counts,
            self.warnings + other.warnings,
        )

    @classmethod
    def from_warnings(cls, topic: str, items: Iterable[object]) -> InputLog:
        return cls(warnings=tuple((topic, str(item)) for item in items))
