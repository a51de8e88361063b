"""`yoked study`."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import Argument, Option, Syntax, document_parameters
from yoked.core.errors import YokedError
lazy from yoked.api.players import build_agent, resolve_player
lazy from yoked.core.files import PathLike, write_atomically
lazy from yoked.experiment.session.config import SessionConfig
lazy from yoked.experiment.session.forms import FormBlock
lazy from yoked.experiment.session.planning import allocate_visit_schedules, resolve_block_task
lazy from yoked.experiment.session.sequence import insert_forms
lazy from yoked.experiment.session.study import TEMPLATE_PATH, ResolvedBlock, Study
lazy from yoked.stimuli.allocation_table import AllocationTable
lazy from yoked.stimuli.duration import DurationEstimator
lazy from yoked.stimuli.scenes import list_response_keys
lazy from yoked.stimuli.screen_spec import WindowScreenSpec, check_texts

_MAX_PARTICIPANT_COUNT = 10_000
_LEADING_COLUMNS = ("participant", "visit", "condition", "order")


@document_parameters
def study(
    path: Annotated[
        PathLike, Argument("A study file, such as study.toml.", syntax=Syntax.PATH, name="file")
    ],
    *,
    new: Annotated[bool, Option("First write a commented template there.")] = False,
) -> pd.DataFrame:
    """Check a study file, or write a new one.

    Returns
    -------
    DataFrame
        One row per block. `block` is the number of a task block, or the name of a form.
    """
    path = Path(path)
    if new:
        with write_atomically(path, replace=False) as temporary_path:
            shutil.copyfile(TEMPLATE_PATH, temporary_path)
    elif not path.exists():
        raise YokedError(f"{path} does not exist; `new` writes a template there", parameter="new")
    config = _make_first_config(path)
    parsed_study = config.study
    # This raises if the schedules do not suffice for all visits.
    allocate_visit_schedules(config)
    rows = []
    for block in insert_forms(parsed_study, parsed_study.resolve_blocks({})):
        row = _identify_block(block)
        if isinstance(block, ResolvedBlock):
            row |= _describe_task_block(config, block)
        visits = block.visits if isinstance(block, FormBlock) else block.block.visits
        row["visits"] = " ".join(map(str, visits or parsed_study.list_visits()))
        rows.append(row)
    blocks = pd.DataFrame(rows)
    unused_columns = [] if parsed_study.visits else ["visits"]
    if not parsed_study.forms:
        return blocks.drop(columns=["type", *unused_columns])
    return _fill_form_rows(blocks.drop(columns=unused_columns))


def allocate_participants(path: PathLike, participants: int | None = None) -> pd.DataFrame:
    """Return the allocation that the sessions of a study file will have.

    Parameters
    ----------
    path
        A study file.
    participants
        The last participant number. The default is one full cycle of the counterbalancing.

    Returns
    -------
    DataFrame
        One row per participant and visit, with `participant`, `order` and, in a study with visits,
        `visit` and `condition`. Task block N adds `schedules_N`, `positions_N` and `colours_N`, as
        far as it has these. ``attrs["cycle_length"]`` is the number of participants in a cycle,
        and ``attrs["short_cycle_length"]`` that without the positions and colours.
    """
    config = _make_first_config(Path(path))
    allocation = AllocationTable(config)
    cycle_length = allocation.compute_cycle_length()
    if participants is None:
        participants = min(cycle_length, _MAX_PARTICIPANT_COUNT)
    if not 1 <= participants <= _MAX_PARTICIPANT_COUNT:
        raise YokedError(
            f"`participants` must be from 1 to {_MAX_PARTICIPANT_COUNT:,}, not {participants}",
            parameter="participants",
        )
    table = pd.DataFrame(allocation.iterate_rows(participants))
    block_columns = [
        f"{name}_{block_number}"
        for name in ("schedules", "positions", "colours")
        for block_number in range(1, len(config.study.blocks) + 1)
    ]
    table = table.filter([*_LEADING_COLUMNS, *block_columns]).convert_dtypes()
    table.attrs["cycle_length"] = cycle_length
    table.attrs["short_cycle_length"] = allocation.compute_cycle_length(include_layouts=False)
    return table


def estimate_durations(path: PathLike) -> pd.DataFrame:
    """Return the expected minutes of each block of a study file; docs/study-files.md has details.

    Returns
    -------
    DataFrame
        One row per visit and block, in the order of participant 1. `minutes` is the sum of `pages`
        (a form, or instructions and quiz), `practice` and `trials` (with ratings and breaks).
    """
    config = _make_first_config(Path(path))
    rows = []
    for visit in config.study.list_visits():
        estimator = DurationEstimator(
            replace(config, visit=visit), partial(build_agent, settings={})
        )
        for duration in estimator.iterate_durations():
            minutes = {
                "pages": duration.page_seconds / 60,
                "practice": duration.practice_seconds / 60,
                "trials": duration.trial_seconds / 60,
            }
            labels = {"visit": visit} if visit else {}
            total = {"minutes": sum(minutes.values())}
            rows.append({**labels, **_identify_block(duration.block), **minutes, **total})
    return pd.DataFrame(rows)


def _make_first_config(path: Path) -> SessionConfig:
    """Return the first session of participant 1, after validating every block against a screen."""
    parsed_study = Study.from_file(path).select_task(None)
    check_texts(parsed_study)
    return SessionConfig(
        study=parsed_study,
        player=resolve_player("human"),
        output_directory=Path(),
        has_study_file=True,
        screen=WindowScreenSpec(),
        id="1",
        visit=parsed_study.list_visits()[0],
        seed=0,
    )


def _identify_block(block: ResolvedBlock | FormBlock) -> dict[str, object]:
    if isinstance(block, FormBlock):
        return {"block": block.name, "type": block.type, "task": ""}
    return {"block": block.number, "type": "task", "task": block.block.task}


def _describe_task_block(config: SessionConfig, block: ResolvedBlock) -> dict[str, object]:
    definition = block.block
    task = resolve_block_task(config, block)
    non_default_settings = task.model_dump(exclude_defaults=True)
    return {
        "condition": definition.condition,
        "episodes": definition.episodes,
        "practice": definition.practice,
        "quiz": bool(definition.quiz),
        "keys": " ".join(list_response_keys(task, block.presentation)),
        "settings": " ".join(f"{name}={value}" for name, value in non_default_settings.items()),
    }


def _fill_form_rows(blocks: pd.DataFrame) -> pd.DataFrame:
    """Return `blocks` with empty texts in the rows of forms, and with integer counts."""
    empty_texts = dict.fromkeys(["condition", "keys", "settings"], "")
    blocks = blocks.fillna(empty_texts).convert_dtypes()
    if "visits" in blocks:
        blocks["visits"] = blocks.pop("visits")
    return blocks
