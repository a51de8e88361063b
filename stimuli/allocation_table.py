"""The allocation of a range of participants, from the objects that plan their sessions."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from yoked.core.progress import make_progress_bar
from yoked.experiment.session.config import SessionConfig
from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.planning import (
    FileKey,
    VisitSchedules,
    allocate_visit_schedules,
    resolve_block_task,
)
from yoked.experiment.session.study import ResolvedBlock
from yoked.stimuli.scenes import create_scene
from yoked.stimuli.texts import Texts

type AllocationRow = dict[str, object]


class _BlockLayouts:
    """The effect of a `Layout` on a block's scene, which may ignore colours or fix a position."""

    def __init__(self, config: SessionConfig, block: ResolvedBlock) -> None:
        counterbalance = config.study.counterbalance
        texts = Texts(config.study.language, config.study.texts)
        task = resolve_block_task(config, block)
        self._create_scene = partial(create_scene, texts, task, block.presentation)
        self._action_count = task.actions
        position_count = config.count_positions(block)
        self.has_colours = counterbalance.colours and self._uses_colour_offset()
        self.period = 1
        """The number of consecutive layouts after which the screen repeats."""
        if counterbalance.positions:
            self.period = self._find_position_period()
        self.has_positions = self.period > 1
        if self.has_colours:
            self.period = math.lcm(self.period, counterbalance.count_colour_layouts(position_count))

    def format_positions(self, layout: Layout) -> str:
        """Return the position of each action, from 1 for the leftmost key."""
        positions = self._create_scene(layout).list_positions(range(self._action_count))
        return " ".join(str(position + 1) for position in positions)

    def _uses_colour_offset(self) -> bool:
        default_screen = self._create_scene(Layout()).render_example()
        return self._create_scene(Layout(colour_offset=1)).render_example() != default_screen

    def _find_position_period(self) -> int:
        position_count = len(self._create_scene(Layout()).keys)
        default_positions = self.format_positions(Layout())
        for offset in range(1, position_count):
            if self.format_positions(Layout(position_offset=offset)) == default_positions:
                return offset
        return position_count


class AllocationTable:
    """The allocation of the study in `config`, which must have a screen."""

    def __init__(self, config: SessionConfig) -> None:
        self._config = config
        self._blocks = config.study.resolve_blocks({})
        self._layouts = {block.number: _BlockLayouts(config, block) for block in self._blocks}
        # Reading schedule files is slow, and many participants have the same preferences.
        self._schedules_by_preferences: dict[object, VisitSchedules] = {}

    def compute_cycle_length(self, *, include_layouts: bool = True) -> int:
        """Return the number of consecutive participants after which the allocation repeats."""
        study = self._config.study
        cell_counts = [
            max(len(block.block.schedules), 1)
            * (self._layouts[block.number].period if include_layouts else 1)
            for block in self._blocks
        ]
        condition_order_count = study.visits.order_count if study.visits else 1
        return condition_order_count * study.counterbalance.order_count * math.lcm(*cell_counts)

    def iterate_rows(self, participant_count: int) -> Iterator[AllocationRow]:
        """Yield a row for each visit of the participants 1 to `participant_count`."""
        with make_progress_bar("Allocating", participant_count, "participant") as progress_bar:
            for participant_number in range(1, participant_count + 1):
                visit_configs = [
                    replace(self._config, id=str(participant_number), visit=visit)
                    for visit in self._config.study.list_visits()
                ]
                visit_schedules = self._allocate_schedules(visit_configs)
                for config in visit_configs:
                    yield self._make_row(config, visit_schedules)
                progress_bar.update()

    def _allocate_schedules(self, visit_configs: list[SessionConfig]) -> VisitSchedules:
        preferences = tuple(
            (config.visit, block.number, *config.list_schedule_paths(block))
            for config in visit_configs
            for block in config.blocks
        )
        if preferences not in self._schedules_by_preferences:
            self._schedules_by_preferences[preferences] = allocate_visit_schedules(visit_configs[0])
        return self._schedules_by_preferences[preferences]

    def _make_row(self, config: SessionConfig, visit_schedules: VisitSchedules) -> AllocationRow:
        row: AllocationRow = {"participant": config.participant_number}
        if config.visit:
            row |= {"visit": config.visit, "condition": config.record_condition}
        row["order"] = _format_order(config)
        start_indices: dict[FileKey, int] = {}
        for block in config.blocks:
            key = block.block.file_key
            start_index = start_indices.get(key, 0)
            start_indices[key] = start_index + config.count_episodes(block)
            if files := visit_schedules[config.visit].get(key):
                episodes = range(start_index, start_indices[key])
                names = [files[index % len(files)].path.name for index in episodes]
                row[f"schedules_{block.number}"] = ", ".join(names)
            layout = config.select_layout(block)
            block_layouts = self._layouts[block.number]
            if block_layouts.has_positions:
                row[f"positions_{block.number}"] = block_layouts.format_positions(layout)
            if block_layouts.has_colours:
                row[f"colours_{block.number}"] = layout.colour_offset
        return row


def _format_order(config: SessionConfig) -> str:
    """Return the number and task of each task block, and the forms that an order lists."""
    order = config.study.counterbalance.select_order(config.set_number)
    return ", ".join(
        f"{block.number} {block.block.task}" if isinstance(block, ResolvedBlock) else block.name
        for block in config.sequence
        if isinstance(block, ResolvedBlock) or block.name in order
    )
