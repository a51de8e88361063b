"""The options of one participant's session, and the blocks that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from yoked.core.files import PathLike
from yoked.experiment.plan import make_records_path
from yoked.experiment.player_spec import ResolvedPlayer, RoutedSettings
from yoked.experiment.session.counterbalancing import Layout, parse_participant_number
from yoked.experiment.session.forms import FormBlock
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.sequence import BlockSequence, check_sequences, make_sequence
from yoked.experiment.session.study import ResolvedBlock, Study
from yoked.experiment.session.visits import check_visit_options
from yoked.experiment.task import Task
from yoked.experiment.tasks import get_task_type


class ScreenSpec(Protocol):
    """The properties of a screen that a session needs before any window opens."""

    def count_positions(self, task: Task) -> int:
        """Return the number of response positions in the scene of `task`."""

    def check_block(self, study: Study, block: ResolvedBlock) -> None:
        """Raise if the screen cannot present `block`."""


class RecordFile(NamedTuple):
    """The blocks that share one file of records."""

    first_block: ResolvedBlock
    episode_count: int


@dataclass(frozen=True, kw_only=True)
class SessionConfig:
    """The options of a session, as in `yoked.run`."""

    study: Study
    """Without a study file, a study of one block."""
    player: ResolvedPlayer
    output_directory: Path
    has_study_file: bool = False
    screen: ScreenSpec | None = None
    """None if the session is not presented on a screen."""
    id: str | None = None
    group: str | None = None
    condition: str = ""
    visit: int | None = None
    """The number of the visit, from 1. None if the study has no visits."""
    individual: str | None = None
    episodes_per_block: int | None = None
    """Overrides the `episodes` of every block."""
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Overrides for the tasks, the screen and the player."""
    schedule_paths: Sequence[PathLike] = ()
    """Overrides the `schedules` of every block."""
    shuffle_arms: bool = False

    def __post_init__(self) -> None:
        check_visit_options(self.study.visits, self.visit, self.condition)
        if self.visit is not None:
            # A number from a DataFrame has no JSON form, and would derive another seed.
            object.__setattr__(self, "visit", int(self.visit))

    @property
    def record_id(self) -> str:
        return f"{self.player.label}-s{self.seed}" if self.id is None else self.id

    @property
    def record_group(self) -> str:
        return self.player.label if self.group is None else self.group

    @property
    def record_condition(self) -> str:
        """The condition of the whole session: that of the visit, or else `condition`."""
        if self.study.visits and self.visit:
            return self.study.visits.select_condition(self.participant_number, self.visit)
        return self.condition

    @property
    def has_one_player(self) -> bool:
        """Whether one participant plays every episode, and so could remember a schedule."""
        if self.player.spec.is_human:
            return True
        return self.has_study_file and self.episodes_per_block is None

    @property
    def participant_number(self) -> int:
        return parse_participant_number(self.id or "0")

    @property
    def set_number(self) -> int:
        """The number that selects the block order, the schedules and the layout."""
        if self.study.visits:
            return self.study.visits.compute_set_number(self.participant_number)
        return self.participant_number

    @property
    def task_types(self) -> list[type[Task]]:
        return [get_task_type(block.task) for block in self.study.blocks]

    @property
    def routed_settings(self) -> RoutedSettings:
        """`settings`, divided between the blocks' tasks and screen, and the player."""
        screen_types = [Presentation] if self.screen else []
        return self.player.route_settings(self.settings, *self.task_types, *screen_types)

    @property
    def presentation(self) -> Presentation:
        """The screen's settings outside task blocks."""
        return self.study.resolve_presentation(self.routed_settings.task_values)

    @cached_property
    def sequence(self) -> BlockSequence:
        """The validated blocks of this visit, in order of play. Only a screen shows forms."""
        check_block = partial(self.screen.check_block, self.study) if self.screen else None
        blocks = self.study.resolve_blocks(self.routed_settings.task_values, check_block)
        check_sequences(self.study, blocks)
        order = self.study.counterbalance.select_order(self.set_number)
        sequence = make_sequence(self.study, blocks, order, self.visit)
        return [block for block in sequence if self.screen or isinstance(block, ResolvedBlock)]

    @property
    def blocks(self) -> list[ResolvedBlock]:
        """The task blocks of `sequence`."""
        return [block for block in self.sequence if isinstance(block, ResolvedBlock)]

    @property
    def task_names(self) -> list[str]:
        """The distinct tasks of `blocks`."""
        return list(dict.fromkeys(block.block.task for block in self.blocks))

    @property
    def forms(self) -> list[FormBlock]:
        """The other blocks of `sequence`."""
        return [block for block in self.sequence if isinstance(block, FormBlock)]

    def get_condition(self, block: ResolvedBlock) -> str:
        """Return the `condition` column of `block`: the session's, followed by the block's."""
        return " ".join(filter(None, (self.record_condition, block.block.condition)))

    def count_episodes(self, block: ResolvedBlock) -> int:
        if self.episodes_per_block is None:
            return block.block.episodes
        return self.episodes_per_block

    def list_record_files(self) -> list[RecordFile]:
        """Return the files of records, in the order of their first blocks."""
        files: dict[tuple[str, str], RecordFile] = {}
        for block in self.blocks:
            key = block.block.file_key
            first_block, episode_count = files.get(key, RecordFile(block, 0))
            files[key] = RecordFile(first_block, episode_count + self.count_episodes(block))
        return list(files.values())

    def make_path(self, block: ResolvedBlock, suffix: str) -> Path:
        """Return the path of the file of records that `block` belongs to."""
        condition = self.get_condition(block)
        return make_records_path(
            self.output_directory, block.block.task, self.record_id, condition, suffix
        )

    def list_schedule_paths(self, block: ResolvedBlock) -> list[Path]:
        """Return the schedule files of `block`, in this participant's order of preference."""
        paths = self.schedule_paths or self.study.counterbalance.rotate_schedules(
            block.block.schedules, self.set_number
        )
        return [Path(path) for path in paths]

    def count_positions(self, block: ResolvedBlock) -> int:
        """Return the number of response positions of `block`. The session must have a screen."""
        assert self.screen is not None
        return self.screen.count_positions(block.task)

    def select_layout(self, block: ResolvedBlock) -> Layout:
        if not self.screen:
            return Layout()
        return self.study.counterbalance.select_layout(
            self.set_number,
            schedule_count=len(block.block.schedules),
            position_count=self.count_positions(block),
        )
