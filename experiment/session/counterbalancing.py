"""The assignment of block orders, schedules and layouts to participants.

From one participant number to the next, the block order changes fastest, then the first schedule,
then the positions, then the colours. In a study with visits, the order of conditions changes faster
still, and these depend on `Visits.compute_set_number` in place of the participant number.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from yoked.core.files import compute_hash
from yoked.core.settings import Settings
from yoked.experiment.session.block_order import BlockReference


@dataclass(frozen=True)
class Layout:
    """The rotations of one participant's screen, relative to the order of the actions."""

    position_offset: int = 0
    colour_offset: int = 0

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the layout that a journal's `run` event stores."""
        return cls(values.get("position", 0), values.get("colour", 0))

    def to_json(self) -> dict[str, int]:
        return {"position": self.position_offset, "colour": self.colour_offset}


class Counterbalance(Settings):
    """The `[counterbalance]` table of a study file."""

    orders: tuple[tuple[BlockReference, ...], ...] = ()
    """The block orders that participants cycle through. Task blocks are numbered from 1."""
    positions: bool = False
    """Whether the positions of the options rotate from one participant to the next."""
    colours: bool = False
    """Whether the colours and emblems of the slot machines rotate."""

    def select_order(self, participant_number: int) -> tuple[BlockReference, ...]:
        """Return the participant's entry of `orders`; empty if there are none."""
        return self.orders[participant_number % len(self.orders)] if self.orders else ()

    def rotate_schedules[Item](
        self, schedules: Sequence[Item], participant_number: int
    ) -> list[Item]:
        """Return a block's `schedules`, rotated to start at the participant's first one."""
        if not schedules:
            return []
        first_index = participant_number // self.order_count % len(schedules)
        return [*schedules[first_index:], *schedules[:first_index]]

    def select_layout(
        self, participant_number: int, schedule_count: int, position_count: int
    ) -> Layout:
        """Return the participant's layout in a block with that many schedules and positions."""
        layout_index = participant_number // self.order_count // max(schedule_count, 1)
        colour_index = layout_index // position_count if self.positions else layout_index
        return Layout(
            position_offset=layout_index if self.positions else 0,
            colour_offset=colour_index % position_count if self.colours else 0,
        )

    def count_colour_layouts(self, position_count: int) -> int:
        """Return the number of consecutive layouts after which the colours repeat."""
        return position_count * position_count if self.positions else position_count

    @property
    def order_count(self) -> int:
        return max(len(self.orders), 1)


def parse_participant_number(participant_id: str) -> int:
    """Return the last number in `participant_id`, or a hash of an id without digits.

    Consecutive numbers cycle through the counterbalanced cells.
    """
    digit_groups = re.findall(r"\d+", participant_id)
    if not digit_groups:
        return int(compute_hash(participant_id)[:8], 16)
    return int(digit_groups[-1][-9:])
