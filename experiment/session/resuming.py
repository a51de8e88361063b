"""The restoration of a session's options from its journals, and the checks before a resume."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from yoked.core.errors import YokedError, format_list
from yoked.core.logs import get_logger
from yoked.experiment.plan import Plan
from yoked.experiment.schedule_files import read_schedule_file
from yoked.experiment.session.config import SessionConfig
from yoked.experiment.session.metadata import StoredOptions, dump_study
from yoked.experiment.session.study import ResolvedBlock, Study

logger = get_logger(__name__)


def restore_config(requested_config: SessionConfig, header: Mapping[str, Any]) -> SessionConfig:
    """Return `requested_config`, with omitted options taken from a journal's `header`.

    Blocks that have no journal yet are planned from the result, so they match the other blocks.
    Raises if the study, player, seed, episode count or `shuffle_arms` has changed.
    """
    stored_options = StoredOptions.from_header(header)
    _check_study(stored_options.study, requested_config)
    _check_option("seed", stored_options.session_seed, requested_config.seed)
    _check_option("player", stored_options.player, requested_config.player.name)
    if stored_options.episodes_per_block:
        _check_option(
            "episodes", stored_options.episodes_per_block, requested_config.episodes_per_block
        )
    if requested_config.shuffle_arms and stored_options.shuffle_arms is not None:
        _check_option("shuffle_arms", stored_options.shuffle_arms, requested_config.shuffle_arms)
    group = requested_config.group
    individual = requested_config.individual
    if "task" not in header["shared"]:
        # `check_stored_plan` compares these with the journals of tasks, if there are any.
        _check_option("group", header["shared"]["group"], group)
        _check_option("individual", header["individual"], individual)
    return replace(
        requested_config,
        seed=stored_options.session_seed,
        group=header["shared"]["group"] if group is None else group,
        individual=header["individual"] if individual is None else individual,
        episodes_per_block=stored_options.episodes_per_block or requested_config.episodes_per_block,
        settings={**stored_options.settings, **requested_config.settings},
        schedule_paths=requested_config.schedule_paths or stored_options.schedule_paths or (),
        shuffle_arms=requested_config.shuffle_arms or bool(stored_options.shuffle_arms),
    )


def check_stored_plan(plan: Plan, requested_config: SessionConfig, block: ResolvedBlock) -> None:
    """Raise if an explicit option or task setting contradicts the `plan` in a journal.

    Parameters
    ----------
    requested_config
        The options before `restore_config`. Restored ones are not compared: the stored schedule
        files may have moved, and the journals of an earlier release can differ in their group.
    block
        The first block of the journal, with the restored settings.
    """
    _check_option("group", plan.group, requested_config.group)
    _check_option("individual", plan.individual, requested_config.individual)
    if len(requested_config.study.blocks) == 1:
        _check_option("episodes", plan.episode_count, requested_config.episodes_per_block)
    for name, value in block.task:
        if name in block.task.model_fields_set:
            _check_option(name, getattr(plan.task, name), value)
    if requested_config.schedule_paths:
        _check_schedules(plan, requested_config)


def warn_if_schedule_omitted(
    header: Mapping[str, Any], requested_config: SessionConfig, block: ResolvedBlock
) -> None:
    """Warn if a journal of release 0.1.0 began with a `schedule` that cannot be restored.

    That release stored only the names of the files, so the resume must repeat the option.
    """
    stored_options = StoredOptions.from_header(header)
    if stored_options.schedule_paths is not None or requested_config.schedule_paths:
        return
    listed_names = {Path(path).name for path in block.block.schedules}
    if unlisted_names := [name for name in stored_options.schedules if name not in listed_names]:
        logger.warning(
            f"This session began on {format_list(unlisted_names)}, which the study file does not "
            "list. Blocks without a journal use these schedules only if you repeat --schedule."
        )


def _check_option(name: str, stored_value: object, requested_value: object) -> None:
    if requested_value is not None and requested_value != stored_value:
        raise YokedError(
            f"this session began with {name}={stored_value}, so {requested_value} cannot resume it"
        )


def _check_schedules(plan: Plan, requested_config: SessionConfig) -> None:
    # Sorting each trial's payoffs makes the comparison independent of `shuffle_arms`.
    requested_walks = [
        np.sort(read_schedule_file(Path(path)).payoffs) for path in requested_config.schedule_paths
    ]
    world = plan.make_world(range(plan.episode_count))
    for stored_walk in np.sort(world.get("payoffs", [[[]]])):
        trial_count = len(stored_walk)
        if not any(np.array_equal(walk[:trial_count], stored_walk) for walk in requested_walks):
            raise YokedError(
                "this session began on another schedule; resume it without `schedule`",
                parameter="schedule",
            )


def _check_study(stored_values: dict[str, Any] | None, requested_config: SessionConfig) -> None:
    current_values = dump_study(requested_config.study) if requested_config.has_study_file else None
    if difference := _describe_first_difference(_normalize_study(stored_values), current_values):
        raise YokedError(
            f"the study is not the one that this session began with: {difference}; resume it with "
            "the original `config` file",
            parameter="config",
        )


def _normalize_study(stored_values: dict[str, Any] | None) -> dict[str, Any] | None:
    """Parse a stored study with the current schema, which adds the defaults of newer fields."""
    if stored_values is None:
        return None
    try:
        return dump_study(Study.model_validate(stored_values))
    except ValidationError:
        # The comparison then names the value that the schema rejects.
        return stored_values


def _describe_first_difference(stored_value: Any, current_value: Any, key_path: str = "") -> str:
    """Describe the first difference between two JSON values; return "" if they are equal."""
    if (
        isinstance(stored_value, list)
        and isinstance(current_value, list)
        and len(stored_value) == len(current_value)
    ):
        stored_value = dict(enumerate(stored_value, 1))
        current_value = dict(enumerate(current_value, 1))
    if isinstance(stored_value, dict) and isinstance(current_value, dict):
        for key in stored_value | current_value:
            child_path = f"{key_path} {key}".strip()
            difference = _describe_first_difference(
                stored_value.get(key), current_value.get(key), child_path
            )
            if difference:
                return difference
        return ""
    if stored_value == current_value:
        return ""
    return f"{key_path or 'it'} was {stored_value!r:.60} and is {current_value!r:.60}"
