"""Contrasts between cells and their labels, for hierarchical fits and for group statistics."""

from collections.abc import Iterator, Sequence
from itertools import combinations

MAX_TESTED_GROUPS = 8
"""With more cells than this, no pairwise contrasts are computed."""

type Cell = tuple[str, str]
"""A group and a condition."""


def format_cell_label(group: str, condition: str) -> str:
    return f"{group} / {condition}" if condition else group


def format_change_label(group: str, conditions: tuple[str, str]) -> str:
    """Return the label of the difference between two conditions within a group."""
    first_label, second_label = (condition or "no condition" for condition in conditions)
    return f"{group} ({first_label} minus {second_label})"


def list_interactions(cells: Sequence[Cell]) -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
    """Yield each pair of groups and pair of conditions whose four cells are all in `cells`."""
    group_pairs = list(combinations(dict.fromkeys(group for group, _ in cells), 2))
    for conditions in combinations(dict.fromkeys(condition for _, condition in cells), 2):
        for groups in group_pairs:
            if all((group, condition) in cells for group in groups for condition in conditions):
                yield groups, conditions
