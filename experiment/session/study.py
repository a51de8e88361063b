"""The schema of a study file: the blocks of a session, and the settings that they share."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from yoked.core.errors import YokedError, format_list
from yoked.core.files import check_format_header, make_format_header
from yoked.core.settings import Settings, partition_settings
from yoked.experiment.session.counterbalancing import Counterbalance
from yoked.experiment.session.equipment import MarkerPorts, Scanner
from yoked.experiment.session.forms import (
    AnyFormBlock,
    parse_form_block,
)
from yoked.experiment.session.payment import Payment
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.visits import Visits, includes_visit
from yoked.experiment.task import Task
from yoked.experiment.tasks import get_task_type

TEMPLATE_PATH = Path(__file__).with_name("study.toml")

_TABLE_TYPES: dict[str, type[Settings]] = {
    "payment": Payment,
    "counterbalance": Counterbalance,
    "visits": Visits,
    "scanner": Scanner,
    "markers": MarkerPorts,
}


class Question(Settings):
    """A multiple-choice question of a quiz."""

    question: str
    answers: tuple[str, ...] = Field(min_length=2, max_length=4)
    correct: int = Field(ge=1)
    """The number of the correct answer, from 1."""

    @model_validator(mode="after")
    def _check_correct_answer(self) -> Self:
        if self.correct > len(self.answers):
            raise ValueError(f"correct={self.correct} is not the number of an answer")
        return self


class Block(Settings):
    """One `[[blocks]]` table of a study file."""

    task: str
    condition: str = ""
    episodes: int = Field(default=1, ge=1)
    schedules: tuple[str, ...] = ()
    practice: int = Field(default=0, ge=0)
    quiz: bool | tuple[Question, ...] = False
    quiz_attempts: int = Field(default=3, ge=1)
    """The maximum number of passes through the quiz."""
    per_point: float | None = Field(default=None, ge=0)
    visits: tuple[int, ...] = ()
    """The visits that have this block; empty for all."""
    practice_visits: tuple[int, ...] = ()
    """The visits that have the practice; empty for all."""
    quiz_visits: tuple[int, ...] = ()
    """The visits that have the quiz; empty for all."""
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def file_key(self) -> tuple[str, str]:
        """Blocks with equal keys are episodes in one file of records."""
        return self.task, self.condition

    def shares_file_with(self, other: Block) -> bool:
        """Return whether both blocks have the same `file_key`, and a visit in common."""
        are_limited = self.visits and other.visits
        are_disjoint = are_limited and set(self.visits).isdisjoint(other.visits)
        return self.file_key == other.file_key and not are_disjoint

    def select_visit(self, visit: int | None) -> Self:
        """Return this block without the practice or the quiz, if `visit` does not have them."""
        practice = self.practice if includes_visit(self.practice_visits, visit) else 0
        quiz = self.quiz if includes_visit(self.quiz_visits, visit) else False
        return self.model_copy(update={"practice": practice, "quiz": quiz})


class FormEntry(Settings):
    """A `[[blocks]]` table that has a `type` in place of a `task`."""

    index: int
    """The index among all `[[blocks]]` tables."""
    form: AnyFormBlock


@dataclass(frozen=True)
class ResolvedBlock:
    """A block with its settings parsed into a task and a presentation."""

    block: Block
    task: Task
    presentation: Presentation
    number: int = 1
    """The number among the task blocks of the study file."""


class Study(Settings):
    """A study file; docs/study-files.md describes its keys."""

    language: str = "en"
    key_test: bool = False
    repeat_schedules: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)
    texts: dict[str, str] = Field(default_factory=dict)
    payment: Payment | None = None
    counterbalance: Counterbalance = Counterbalance()
    scanner: Scanner | None = None
    markers: MarkerPorts = MarkerPorts()
    visits: Visits | None = None
    blocks: tuple[Block, ...] = ()
    """The blocks with a task. Their numbers and seeds do not depend on `forms`."""
    forms: tuple[FormEntry, ...] = ()

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Parse the study file at `path`. Its schedule paths are relative to its directory."""
        values = _read_toml(path)
        format_version = values.pop("format_version", 1)
        header = make_format_header("study") | {"format_version": format_version}
        check_format_header(header, "study", path)
        try:
            if "forms" in values:
                raise YokedError("a form is a [[blocks]] table with a type, not a [[forms]] table")
            # Parsing each table separately gives error messages that name the table's key.
            for name, table_type in _TABLE_TYPES.items():
                if isinstance(values.get(name), dict):
                    values[name] = table_type.parse(values[name])
            if isinstance(values.get("blocks"), list):
                values |= _parse_block_tables(values["blocks"], path.parent)
            study = cls.parse(values)
            study._check_visit_numbers()
            return study
        except YokedError as error:
            raise YokedError(f"{path}: {error}") from None

    def select_task(self, task: str | None) -> Self:
        """Return the study for the task that a command names, if it names one.

        A study without blocks gets one block of `task`. All other studies must have only blocks
        of `task`.
        """
        if task is None:
            if not self.blocks and not self.forms:
                raise YokedError(
                    "name a task, or give a `config` file with [[blocks]]", parameter="config"
                )
            return self
        get_task_type(task)
        if not self.blocks and not self.forms:
            return self.model_copy(update={"blocks": (Block(task=task),)})
        task_names = {block.task for block in self.blocks}
        if task not in task_names:
            raise YokedError(f"the study file has no block of the task {task}")
        if len(task_names) > 1:
            raise YokedError(f"the study file has other tasks than {task}; omit the task's name")
        return self

    def resolve_blocks(
        self,
        overrides: Mapping[str, Any],
        check_block: Callable[[ResolvedBlock], None] | None = None,
    ) -> list[ResolvedBlock]:
        """Validate the settings of each block, and return the blocks in the file's order.

        Parameters
        ----------
        overrides
            Task and screen settings that take precedence over those of the study and its blocks.
        check_block
            An additional validation, whose errors are prefixed with the block's number.
        """
        task_types = [get_task_type(block.task) for block in self.blocks]
        # This raises for a setting that no block accepts.
        partition_settings({**self.settings, **overrides}, *task_types, Presentation)
        resolved_blocks: list[ResolvedBlock] = []
        for block_number, block in enumerate(self.blocks, 1):
            try:
                resolved_block = self._resolve_block(block, block_number, overrides)
                if check_block:
                    check_block(resolved_block)
                _check_shared_file(resolved_block, resolved_blocks)
            except YokedError as error:
                prefix = f"block {block_number}: " if len(self.blocks) > 1 else ""
                raise YokedError(f"{prefix}{error}", error.parameter) from None
            resolved_blocks.append(resolved_block)
        return resolved_blocks

    def resolve_presentation(self, overrides: Mapping[str, Any]) -> Presentation:
        """Return the screen's settings outside task blocks: the study's, and `overrides`."""
        valid_names = Presentation.list_setting_names()
        values = {**self.settings, **overrides}
        return Presentation.parse({name: values[name] for name in valid_names if name in values})

    def list_visits(self) -> list[int | None]:
        """Return the visit numbers, or a single None for a study without visits."""
        return list(range(1, self.visits.visit_count + 1)) if self.visits else [None]

    def _check_visit_numbers(self) -> None:
        """Raise if a block names a visit that the study lacks, or if a visit has no block."""
        block_visits = [block.visits for block in self.blocks]
        block_visits += [entry.form.visits for entry in self.forms]
        briefing_visits = [block.practice_visits + block.quiz_visits for block in self.blocks]
        visit_count = len(self.list_visits())
        for visit in chain(*block_visits, *briefing_visits):
            if not 1 <= visit <= visit_count:
                visit_range = f"1 to {visit_count}" if self.visits else "missing: add [visits]"
                raise YokedError(f"a block names visit {visit}, but the visits are {visit_range}")
        for visit_number in self.list_visits() if block_visits else ():
            if not any(includes_visit(visits, visit_number) for visits in block_visits):
                raise YokedError(f"visit {visit_number} has no block")

    def _resolve_block(
        self, block: Block, block_number: int, overrides: Mapping[str, Any]
    ) -> ResolvedBlock:
        task_type = get_task_type(block.task)
        valid_names = {*task_type.list_setting_names(), *Presentation.list_setting_names()}
        study_values = {name: value for name, value in self.settings.items() if name in valid_names}
        override_values = {name: value for name, value in overrides.items() if name in valid_names}
        task_values, screen_values = partition_settings(
            study_values | block.settings | override_values, task_type, Presentation
        )
        task = task_type.parse(task_values)
        return ResolvedBlock(block, task, Presentation.parse(screen_values), block_number)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise YokedError(f"{path} is not UTF-8 text; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise YokedError(
            f"{path} is not valid TOML: {error}; numbers need a decimal point, and text "
            "straight double quotes"
        ) from None


def _parse_block_tables(tables: Sequence[object], study_directory: Path) -> dict[str, object]:
    """Return the values of the fields `blocks` and `forms` of a `Study`."""
    blocks = []
    entries_by_name: dict[str, FormEntry] = {}
    for index, table in enumerate(tables):
        if not isinstance(table, dict):
            raise YokedError("each block must begin with [[blocks]]")
        if ("task" in table) == ("type" in table):
            raise YokedError(
                f"[[blocks]] table {index + 1} must have either a task or a type; its keys are: "
                f"{format_list(table)}"
            )
        if "task" in table:
            blocks.append(_parse_block(table, study_directory))
            continue
        form = parse_form_block(table, study_directory)
        if form.name in entries_by_name:
            raise YokedError(f"two blocks have the name {form.name!r}; give each a different name")
        entries_by_name[form.name] = FormEntry(index=index, form=form)
    return {"blocks": blocks, "forms": list(entries_by_name.values())}


def _parse_block(values: dict[str, Any], study_directory: Path) -> Block:
    if isinstance(values.get("quiz"), list):
        values["quiz"] = [
            Question.parse(entry) if isinstance(entry, dict) else entry for entry in values["quiz"]
        ]
    block = Block.parse(values)
    schedule_paths = tuple(str(study_directory / name) for name in block.schedules)
    return block.model_copy(update={"schedules": schedule_paths})


def _check_shared_file(new_block: ResolvedBlock, earlier_blocks: list[ResolvedBlock]) -> None:
    """Raise if `new_block` shares its file with a block of other settings or schedules."""
    for earlier_block in earlier_blocks:
        if not earlier_block.block.shares_file_with(new_block.block):
            continue
        has_same_schedules = earlier_block.block.schedules == new_block.block.schedules
        if earlier_block.task != new_block.task or not has_same_schedules:
            raise YokedError("it differs from an earlier block of its task, so give it a condition")
