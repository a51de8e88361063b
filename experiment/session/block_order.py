"""The application of a counterbalanced order to the blocks of a study file.

The blocks that an order lists exchange their indices, each together with the forms that move with
it. All other blocks keep their index.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, NamedTuple

from pydantic import Field

from yoked.core.errors import YokedError, format_list

type BlockReference = Annotated[int | str, Field(union_mode="left_to_right")]
"""The number of a task block, the name of its task, or the name of a form."""


class OrderEntry(NamedTuple):
    """The properties of a block that determine its index in an order."""

    references: tuple[BlockReference, ...]
    """The first one identifies the block in messages."""
    moves_with: BlockReference | None = None


def check_orders(entries: Sequence[OrderEntry], orders: Sequence[Sequence[BlockReference]]) -> None:
    """Raise unless `orders` permute the same blocks, and each `moves_with` is valid."""
    _group_entries(entries)
    for order in orders:
        indices = sorted(_find_listed_index(entries, reference) for reference in order)
        first_indices = {_find_listed_index(entries, reference) for reference in orders[0]}
        if not order or indices != sorted(first_indices):
            raise YokedError(
                f"each order must list the same blocks, once each; {list(order)} does not"
            )


def apply_order(entries: Sequence[OrderEntry], order: Sequence[BlockReference]) -> list[int]:
    """Return the indices of `entries` in the order of play."""
    groups = _group_entries(entries)
    listed_indices = [_find_listed_index(entries, reference) for reference in order]
    listed_groups = (groups[index] for index in listed_indices)
    return [
        index
        for anchor_index, group in groups.items()
        for index in (next(listed_groups) if anchor_index in listed_indices else group)
    ]


def _group_entries(entries: Sequence[OrderEntry]) -> dict[int, list[int]]:
    """Return the indices of the blocks that move together, by the index of their anchor."""

    def find_anchor_index(index: int) -> int:
        entry = entries[index]
        if entry.moves_with is None:
            return index
        context = f"moves_with of {entry.references[0]!r} must name a block"
        return _find_index(entries, entry.moves_with, context)

    groups = {}
    for anchor_index, index_iterator in groupby(range(len(entries)), find_anchor_index):
        indices = list(index_iterator)
        if anchor_index not in indices:
            entry = entries[indices[0]]
            raise YokedError(
                f"{entry.references[0]!r} has moves_with = {entry.moves_with!r}, so it must be "
                "next to that block, or to another form that moves with it"
            )
        groups[anchor_index] = indices
    return groups


def _find_listed_index(entries: Sequence[OrderEntry], reference: BlockReference) -> int:
    return _find_index(entries, reference, "each order must list blocks of the study")


def _find_index(entries: Sequence[OrderEntry], reference: BlockReference, context: str) -> int:
    """Return the index of the block that `reference` names. `context` begins an error message."""
    indices = [index for index, entry in enumerate(entries) if reference in entry.references]
    if not indices:
        valid_references = format_list(repr(entry.references[0]) for entry in entries)
        raise YokedError(
            f"{context}, not {reference!r}; choose from: {valid_references} (only the blocks "
            "with a task have numbers)"
        )
    if len(indices) > 1:
        raise YokedError(f"{context}, but {reference!r} matches several; use a block's number")
    entry = entries[indices[0]]
    if entry.moves_with is not None:
        raise YokedError(f"{context}, but {reference!r} already moves with {entry.moves_with!r}")
    return indices[0]
