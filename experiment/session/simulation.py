"""Sessions of an in-process agent, which are played in batches and stored as Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.files import raise_if_exists
from yoked.data.storage import tables
from yoked.data.storage.activity import write_activity
from yoked.experiment.plan import Plan, make_records_path
from yoked.experiment.player import Player
from yoked.experiment.session.config import RecordFile, SessionConfig
from yoked.experiment.session.history import make_table_metadata
from yoked.experiment.session.planning import log_schedules, make_plan, make_plans
from yoked.experiment.simulation import simulate_plan
from yoked.experiment.yoking import play_yoked_episodes


def simulate_session(config: SessionConfig, agents: Mapping[str, Player]) -> list[Path]:
    """Let the agent of each task play its blocks, and return the files of records."""
    files = config.list_record_files()
    if config.episodes_per_block is not None:
        # Each player gets one episode, so blocks that share a file add none.
        files = [RecordFile(file.first_block, config.episodes_per_block) for file in files]
    paths = [config.make_path(file.first_block, tables.SUFFIX) for file in files]
    for path in paths:
        _check_output_path(path)
    plans = make_plans(config, files)
    log_schedules(plans)
    for plan, path in zip(plans, paths, strict=True):
        agent = agents[plan.task.name]
        _write_records(simulate_plan(plan, agent), path, plan, agent.activity_entry)
    return paths


def simulate_yoked_session(config: SessionConfig, agent: Player, records: pd.DataFrame) -> Path:
    """Let `agent` play the schedule of each episode in `records`; return the file of records."""
    if config.routed_settings.task_values:
        raise YokedError("`yoke` takes the task's settings from the records", parameter="yoke")
    (file,) = config.list_record_files()
    plan = make_plan(config, file, None)
    task_name = file.first_block.block.task
    path = make_records_path(
        config.output_directory, task_name, f"{plan.id}-yoked", "", tables.SUFFIX
    )
    _check_output_path(path)
    plan = replace(plan, id=config.id or config.player.label)
    _write_records([play_yoked_episodes(records, agent, plan)], path, plan, agent.activity_entry)
    return path


def _check_output_path(path: Path) -> None:
    raise_if_exists(path, "give another `id`", parameter="id")


def _write_records(
    batches: Iterable[pd.DataFrame], path: Path, plan: Plan, activity_entry: str | None
) -> None:
    if plan.visit:
        # As a categorical column, it would be stored as text.
        batches = (records.assign(visit=plan.visit) for records in batches)
    if activity_entry:
        batches = _extract_activity(batches, activity_entry, path)
    tables.write_table(batches, path, make_table_metadata(plan))


def _extract_activity(
    batches: Iterable[pd.DataFrame], activity_entry: str, records_path: Path
) -> Iterator[pd.DataFrame]:
    """Yield `batches` without the columns of `activity_entry`, then write those to their file."""
    activity_batches = []
    for records in batches:
        unit_columns = list(records.filter(regex=rf"^{activity_entry}_\d+$").columns)
        if unit_columns:
            activity_batches.append(records[unit_columns].to_numpy(np.float32))
        yield records.drop(columns=unit_columns)
    # The records file is created after this, so an interrupt never leaves it without its activity.
    if activity_batches:
        write_activity(records_path, np.concatenate(activity_batches))
