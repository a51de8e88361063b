"""The construction of a `Plan` for each file of a session's records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from yoked.core.errors import YokedError, format_list
from yoked.core.logs import get_logger
from yoked.experiment.plan import Plan
from yoked.experiment.randomness import derive_seed, draw_episodes
from yoked.experiment.schedule_files import ScheduleFile
from yoked.experiment.schedules import Schedules, read_schedules
from yoked.experiment.session.allocation import ScheduleRequest, allocate_schedules
from yoked.experiment.session.config import RecordFile, SessionConfig
from yoked.experiment.session.history import ParticipantHistory
from yoked.experiment.session.metadata import StoredOptions, dump_study
from yoked.experiment.session.study import ResolvedBlock
from yoked.experiment.task import Task

logger = get_logger(__name__)

type FileKey = tuple[str, str]
"""A `Block.file_key`."""
type VisitSchedules = dict[int | None, dict[FileKey, Sequence[ScheduleFile]]]
"""The schedules that the episodes of each file of records cycle through, by visit."""


def make_plans(
    config: SessionConfig, files: Sequence[RecordFile], history: ParticipantHistory | None = None
) -> list[Plan]:
    """Return a plan for each of `files`, such that no participant plays a schedule twice.

    Parameters
    ----------
    config
        Its `seed` must be resolved.
    history
        The participant's earlier sessions. Defaults to those in the output directory.
    """
    if history is None:
        history = _read_history(config)
    schedule_sets = [read_block_schedules(config, file.first_block) for file in files]
    if config.has_one_player:
        schedule_sets = _select_unplayed(config, files, schedule_sets, history)
    plans = [
        make_plan(config, file, schedules)
        for file, schedules in zip(files, schedule_sets, strict=True)
    ]
    if config.player.spec.is_human and not config.study.repeat_schedules:
        for plan, schedules in zip(plans, schedule_sets, strict=True):
            if not schedules and history.has_generated_worlds(plan):
                raise YokedError(
                    f"participant {plan.id!r} has played {plan.task.name} with seed "
                    f"{config.seed} and would know its payoffs; give another `seed`, or to allow "
                    "repeats, put repeat_schedules = true in the study file",
                    parameter="seed",
                )
    return plans


def make_plan(config: SessionConfig, file: RecordFile, schedules: Schedules | None) -> Plan:
    """Return the plan of `file`, whose episodes cycle through `schedules` if there are any."""
    assert config.seed is not None
    block = file.first_block
    seed = config.seed
    if len(config.study.blocks) > 1:
        seed = derive_seed(seed, block.block.task, block.block.condition)
    if config.visit:
        seed = derive_seed(seed, "visit", config.visit)
    task = schedules.task if schedules else block.task
    make_world = (
        partial(schedules.make_world, seed) if schedules else partial(draw_episodes, task, seed)
    )
    return Plan(
        task=task,
        make_world=make_world,
        seed=seed,
        episode_count=file.episode_count,
        id=config.record_id,
        group=config.record_group,
        condition=config.get_condition(block),
        visit=config.visit,
        individual=config.individual,
        has_one_player=config.has_one_player,
        metadata=make_stored_options(config, schedules, file.episode_count).model_dump(),
    )


def make_practice_plan(plan: Plan, trial_count: int) -> Plan:
    """Return one generated episode of about `trial_count` trials of the task in `plan`."""
    task = plan.task.with_practice_length(trial_count)
    seed = derive_seed(plan.seed, "practice")
    make_world = partial(draw_episodes, task, seed)
    return replace(plan, task=task, seed=seed, episode_count=1, make_world=make_world)


def read_block_schedules(config: SessionConfig, block: ResolvedBlock) -> Schedules | None:
    """Return the schedules of `block`, or None if its worlds are generated."""
    paths = config.list_schedule_paths(block)
    return read_schedules(paths, block.task, config.shuffle_arms) if paths else None


def resolve_block_task(config: SessionConfig, block: ResolvedBlock) -> Task:
    """Return the task that `block` plays, with the arms, length and process of any schedules."""
    schedules = read_block_schedules(config, block)
    return schedules.task if schedules else block.task


def log_schedules(plans: Iterable[Plan]) -> None:
    """Log how the schedule files of `plans` were interpreted."""
    for plan in plans:
        if description := plan.metadata.get("schedule_description"):
            logger.info(description)


def _read_history(config: SessionConfig) -> ParticipantHistory:
    if not config.has_one_player:
        return ParticipantHistory()
    return ParticipantHistory.from_directory(
        config.output_directory, config.record_id, config.individual
    )


def _select_unplayed(
    config: SessionConfig,
    files: Sequence[RecordFile],
    schedule_sets: Sequence[Schedules | None],
    history: ParticipantHistory,
) -> list[Schedules | None]:
    """Reduce each of `schedule_sets` to the schedules that its episodes will play."""
    requests = _make_requests(files, schedule_sets)
    if requests and config.visit and not config.schedule_paths:
        visit_files = allocate_visit_schedules(config)
        requests = {
            key: _prefer_files(request, visit_files[config.visit][key], visit_files)
            for key, request in requests.items()
        }
    candidates = [file for request in requests.values() for file in request.schedules.files]
    played_hashes = history.find_played_hashes(candidates)
    allocations = _allocate_by_key(config, requests, played_hashes)
    if config.visit:
        _warn_if_reallocated(requests, allocations)
    return [allocations.get(file.first_block.block.file_key) for file in files]


def allocate_visit_schedules(config: SessionConfig) -> VisitSchedules:
    """Return the schedules of all visits of the participant, as if they had played none before.

    The result depends on no records, so it is the same on every computer.
    """
    requests: dict[tuple[int | None, FileKey], ScheduleRequest] = {}
    for visit in config.study.list_visits():
        visit_config = replace(config, visit=visit)
        files = visit_config.list_record_files()
        schedule_sets = [read_block_schedules(visit_config, file.first_block) for file in files]
        for file_key, request in _make_requests(files, schedule_sets).items():
            requests[visit, file_key] = request
    visit_files: VisitSchedules = {visit: {} for visit in config.study.list_visits()}
    for (visit, file_key), schedules in _allocate_by_key(config, requests, set()).items():
        visit_files[visit][file_key] = schedules.files
    return visit_files


def _make_requests(
    files: Sequence[RecordFile], schedule_sets: Sequence[Schedules | None]
) -> dict[FileKey, ScheduleRequest]:
    return {
        file.first_block.block.file_key: ScheduleRequest(schedules, file.episode_count)
        for file, schedules in zip(files, schedule_sets, strict=True)
        if schedules
    }


def _allocate_by_key[Key](
    config: SessionConfig, requests: Mapping[Key, ScheduleRequest], played_hashes: set[str]
) -> dict[Key, Schedules]:
    allocations = allocate_schedules(
        list(requests.values()), played_hashes, allow_repeats=config.study.repeat_schedules
    )
    return dict(zip(requests, allocations, strict=True))


def _prefer_files(
    request: ScheduleRequest, allocated_files: Sequence[ScheduleFile], visit_files: VisitSchedules
) -> ScheduleRequest:
    """Put `allocated_files` first in `request`, and those that other episodes need last."""
    allocated_hashes = {file.hash for file in allocated_files}
    reserved_hashes = {
        file.hash
        for files_by_key in visit_files.values()
        for files in files_by_key.values()
        for file in files
    }
    other_files = [file for file in request.schedules.files if file.hash not in allocated_hashes]
    other_files.sort(key=lambda file: file.hash in reserved_hashes)
    schedules = replace(request.schedules, files=[*allocated_files, *other_files])
    return ScheduleRequest(schedules, request.episode_count)


def _warn_if_reallocated(
    requests: Mapping[FileKey, ScheduleRequest], allocations: Mapping[FileKey, Schedules]
) -> None:
    for key, request in requests.items():
        expected_names = [
            file.path.name for file in request.schedules.files[: request.episode_count]
        ]
        actual_names = [file.path.name for file in allocations[key].files]
        if actual_names != expected_names:
            logger.warning(
                f"To avoid a repeated schedule, this visit plays {format_list(actual_names)} in "
                f"place of {format_list(expected_names)}."
            )


def make_stored_options(
    config: SessionConfig, schedules: Schedules | None = None, episode_count: int = 0
) -> StoredOptions:
    """Return the options to store with `episode_count` episodes that play `schedules`."""
    assert config.seed is not None
    played_files = schedules.files[:episode_count] if schedules else []
    return StoredOptions(
        player=config.player.name,
        session_seed=config.seed,
        episodes_per_block=config.episodes_per_block,
        settings={
            name: value if isinstance(value, list | tuple) else str(value)
            for name, value in config.settings.items()
        },
        schedules=[schedule_file.path.name for schedule_file in played_files],
        schedule_hashes=[schedule_file.hash for schedule_file in played_files],
        schedule_description=schedules.describe_files() if schedules else "",
        schedule_paths=[str(path) for path in config.schedule_paths],
        shuffle_arms=config.shuffle_arms,
        study=dump_study(config.study) if config.has_study_file else None,
    )
