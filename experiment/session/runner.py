"""Live sessions, which record each decision in a journal and can be resumed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError
from yoked.data.storage import journal
from yoked.data.storage.journal import Journal
from yoked.experiment.plan import Plan
from yoked.experiment.player import Player
from yoked.experiment.randomness import resolve_seed
from yoked.experiment.session.config import RecordFile, SessionConfig
from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.forms import (
    AnswerJournal,
    FormBlock,
    SessionLabels,
    make_answers_path,
    open_answer_journal,
)
from yoked.experiment.session.metadata import StoredOptions
from yoked.experiment.session.payment import BlockScore
from yoked.experiment.session.planning import (
    make_plan,
    make_plans,
    make_practice_plan,
    make_stored_options,
    read_block_schedules,
)
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.recorder import SessionRecorder, read_stored_plan
from yoked.experiment.session.resuming import (
    check_stored_plan,
    restore_config,
    warn_if_schedule_omitted,
)
from yoked.experiment.session.study import Block

PRACTICE_SUFFIX = ".practice"
"""Practice journals have this suffix, so that loading a directory never yields their trials."""


@dataclass(frozen=True, kw_only=True)
class SessionBlock:
    """A block of the study, with the journals that record it."""

    definition: Block
    presentation: Presentation
    layout: Layout
    recorder: SessionRecorder
    """Shared by all blocks of one task and condition."""
    episodes: range
    """The indices of this block's episodes in the plan of `recorder`."""
    practice_recorder: SessionRecorder | None

    @property
    def is_complete(self) -> bool:
        return self.recorder.finished_count >= self.episodes.stop

    def read_score(self) -> BlockScore:
        """Return the sum of the rewards that the journal holds for this block."""
        rows = journal.read_journal(self.recorder.journal.path).rows
        # An agent's episodes are recorded as separate players.
        episodes = groupby(rows, key=lambda row: (row["player"], row["episode"]))
        totals = [sum(row["reward"] for row in episode_rows) for _, episode_rows in episodes]
        points = float(sum(totals[self.episodes.start : self.episodes.stop]))
        return BlockScore(points, self.definition.per_point)


@dataclass(frozen=True)
class SessionRunner:
    """The blocks of a session in the order of play, as `open_session` returns them.

    `play_blocks` runs them without a screen. A presenter iterates over `sequence` itself.
    """

    config: SessionConfig
    sequence: Sequence[SessionBlock | FormBlock]
    answers: AnswerJournal | None
    """None if `sequence` has no form, as without a screen."""
    player_types: Mapping[str, str]
    """The value of the `kind` column, by the task's name."""

    @property
    def blocks(self) -> list[SessionBlock]:
        """The task blocks of `sequence`."""
        return [block for block in self.sequence if isinstance(block, SessionBlock)]

    @property
    def is_complete(self) -> bool:
        if self.answers and not all(map(self.answers.is_finished, self.config.forms)):
            return False
        return all(block.is_complete for block in self.blocks)

    @property
    def paths(self) -> list[Path]:
        """The files of records, or that of the answers if the session has no task."""
        if self.answers and not self.blocks:
            return [self.answers.journal.path]
        return [recorder.journal.path for recorder in self.recorders]

    @property
    def recorders(self) -> list[SessionRecorder]:
        """One recorder per file of records, without those of practice."""
        return list(dict.fromkeys(block.recorder for block in self.blocks))

    @property
    def remaining_episode_count(self) -> int:
        """The number of unfinished episodes, including those of practice."""
        return sum(
            recorder.plan.episode_count - recorder.finished_count
            for recorder in self._list_all_recorders()
        )

    def write_headers(self) -> None:
        """Store the schedule of every block. Call it once, before the first screen."""
        if self.answers:
            self._write_answers_header(self.answers)
        for recorder in self._list_all_recorders():
            recorder.write_header()

    def play_blocks(self, players: Mapping[str, Player]) -> None:
        """Let the player of each task play its remaining episodes."""
        self.write_headers()
        for block in self.blocks:
            block.recorder.record_episodes(players[block.definition.task], block.episodes.stop)

    def discard(self) -> None:
        """Remove the answers and each journal without a decision, when the session is closed."""
        if self.answers:
            self.answers.discard()
        for recorder in self._list_all_recorders():
            recorder.journal.is_discarded = not recorder.journal.decision_count

    def compute_score(self) -> float:
        return sum(block.read_score().points for block in self.blocks)

    def compute_payment(self) -> float:
        """Return the amount due under the study's `payment`, which must not be None."""
        payment = self.config.study.payment
        assert payment is not None
        return payment.compute_amount(block.read_score() for block in self.blocks)

    def _write_answers_header(self, answers: AnswerJournal) -> None:
        config = self.config
        default_type = "human" if config.player.spec.is_human else Player.player_type
        labels = SessionLabels(
            group=config.record_group,
            condition=config.record_condition,
            kind=next(iter(self.player_types.values()), default_type),
            visit=config.visit,
        )
        answers.write_header(
            player_id=config.record_id,
            individual=config.individual,
            labels=labels,
            about=make_stored_options(config).model_dump(),
            forms=config.forms,
        )

    def _list_all_recorders(self) -> list[SessionRecorder]:
        practice_recorders = [block.practice_recorder for block in self.blocks]
        return [*self.recorders, *filter(None, practice_recorders)]


@contextmanager
def open_session(
    config: SessionConfig, player_types: Mapping[str, str], *, resume: bool
) -> Iterator[SessionRunner]:
    """Lock every journal of a session, so that none is overwritten or used by two processes.

    Parameters
    ----------
    config
        Its `id` must be set, because it identifies the journals before the seed is known.
    player_types
        The value of the `kind` column, by the task's name.
    resume
        Whether to continue existing journals. The runner's `config` then has their options.
    """
    assert config.id is not None
    files = config.list_record_files()
    paths = [config.make_path(file.first_block, journal.SUFFIX) for file in files]
    answers_path = make_answers_path(
        config.output_directory, config.record_id, config.record_condition, config.visit
    )
    if resume:
        _check_resumable(config, [*paths, answers_path])
    with ExitStack() as exit_stack:

        def lock_journal(path: Path) -> Journal:
            is_resumed = resume and path.exists()
            return exit_stack.enter_context(journal.open_journal(path, resume=is_resumed))

        journals = [lock_journal(path) for path in paths]
        answers = None
        if config.forms:
            answers = exit_stack.enter_context(
                open_answer_journal(answers_path, resume=resume and answers_path.exists())
            )
        answers_header = answers.stored_header if answers else {}
        config, plans = _restore_or_make_plans(config, journals, answers_header)
        recorders = {}
        practice_recorders = {}
        for file, plan, file_journal in zip(files, plans, journals, strict=True):
            block = file.first_block.block
            player_type = player_types[block.task]
            recorders[block.file_key] = SessionRecorder(plan, player_type, file_journal)
            if block.practice and config.screen:
                practice_journal = lock_journal(file_journal.path.with_suffix(PRACTICE_SUFFIX))
                practice_plan = _read_or_make_practice_plan(practice_journal, plan, block.practice)
                practice_recorders[block.file_key] = SessionRecorder(
                    practice_plan, player_type, practice_journal
                )
        sequence = _make_sequence(config, recorders, practice_recorders)
        yield SessionRunner(config, sequence, answers, player_types)


def _check_resumable(config: SessionConfig, paths: Sequence[Path]) -> None:
    if not any(path.exists() for path in paths):
        label_flag = "--visit" if config.visit else "--condition"
        raise YokedError(
            f"there is no session to resume at {paths[0]}; check --id, {label_flag} and --out"
        )


def _restore_or_make_plans(
    requested_config: SessionConfig, journals: Sequence[Journal], answers_header: dict[str, Any]
) -> tuple[SessionConfig, list[Plan]]:
    """Return the complete options of the session, and the plan of each of its `journals`.

    A session that stopped before its first trial has its options only in `answers_header`.
    """
    headers = [file_journal.initial_contents.header for file_journal in journals]
    first_header = next(filter(None, headers), answers_header)
    config = restore_config(requested_config, first_header) if first_header else requested_config
    config = replace(config, seed=resolve_seed(config.seed))

    plans: dict[int, Plan] = {}
    new_files: dict[int, RecordFile] = {}
    for file_index, file in enumerate(config.list_record_files()):
        if header := headers[file_index]:
            plans[file_index] = read_stored_plan(header)
            check_stored_plan(plans[file_index], requested_config, file.first_block)
            if not all(headers):
                warn_if_schedule_omitted(header, requested_config, file.first_block)
        else:
            new_files[file_index] = file

    if first_header and StoredOptions.from_header(first_header).schedule_hashes is None:
        # A session that release 0.1.0 began keeps that release's allocation, even with repeats.
        new_plans = [
            make_plan(config, file, read_block_schedules(config, file.first_block))
            for file in new_files.values()
        ]
    else:
        new_plans = make_plans(config, list(new_files.values()))
    plans.update(zip(new_files, new_plans, strict=True))
    return config, [plans[file_index] for file_index in range(len(journals))]


def _read_or_make_practice_plan(practice_journal: Journal, plan: Plan, trial_count: int) -> Plan:
    if header := practice_journal.initial_contents.header:
        return read_stored_plan(header)
    return make_practice_plan(plan, trial_count)


def _make_sequence(
    config: SessionConfig,
    recorders: Mapping[tuple[str, str], SessionRecorder],
    practice_recorders: Mapping[tuple[str, str], SessionRecorder],
) -> list[SessionBlock | FormBlock]:
    """Divide the episodes of each recorder among its blocks. Both mappings are by `file_key`."""
    last_blocks = {block.block.file_key: block for block in config.blocks}
    start_indices = dict.fromkeys(recorders, 0)
    sequence: list[SessionBlock | FormBlock] = []
    for block in config.sequence:
        if isinstance(block, FormBlock):
            sequence.append(block)
            continue
        key = block.block.file_key
        start_index = start_indices[key]
        stop_index = start_index + config.count_episodes(block)
        if block is last_blocks[key]:
            # A journal without `episodes_per_block` can have more episodes than the study file.
            stop_index = recorders[key].plan.episode_count
        start_indices[key] = stop_index
        sequence.append(
            SessionBlock(
                definition=block.block,
                presentation=block.presentation,
                layout=config.select_layout(block),
                recorder=recorders[key],
                episodes=range(start_index, stop_index),
                practice_recorder=practice_recorders.get(key) if start_index == 0 else None,
            )
        )
    return sequence
