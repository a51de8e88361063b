"""Payoff schedules from files, which replace the worlds that a task would draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from yoked.core.errors import YokedError, format_list
from yoked.experiment.process import PayoffSeries, describe_process, select_process
from yoked.experiment.randomness import OFFER_STREAM, SHUFFLE_STREAM, make_generator
from yoked.experiment.schedule_files import ScheduleFile, read_schedule_file
from yoked.experiment.task import Task, World
from yoked.experiment.tasks.arms import Arms


@dataclass(frozen=True)
class Schedules:
    """Schedule files that episodes use in rotation, and the task adapted to them."""

    task: Arms
    files: Sequence[ScheduleFile]
    shuffle_arms: bool
    process_description: str

    def make_world(self, seed: int, episodes: range) -> World:
        """Return `payoffs`, shape (episode_count, trial_count, arm_count), and any drawn offers."""
        files = [self.files[episode_index % len(self.files)] for episode_index in episodes]
        payoffs = np.stack([file.payoffs[: self.task.trial_count] for file in files])
        if self.shuffle_arms:
            for episode_payoffs, episode_index in zip(payoffs, episodes, strict=True):
                make_generator(seed, SHUFFLE_STREAM, episode_index).shuffle(episode_payoffs, axis=1)
        if not self.task.example_observation.shown:
            return {"payoffs": payoffs}
        worlds = [
            self.task.add_offers(
                {"payoffs": episode_payoffs[None]},
                make_generator(seed, OFFER_STREAM, episode_index),
            )
            for episode_payoffs, episode_index in zip(payoffs, episodes, strict=True)
        ]
        return {name: np.concatenate([world[name] for world in worlds]) for name in worlds[0]}

    def describe_files(self) -> str:
        """Return one line per file with its arms and trials, and one for the process."""
        lines = [self._describe_file(file) for file in self.files]
        if self.process_description:
            lines.append(f"Process: {self.process_description}")
        return "\n".join(lines)

    def _describe_file(self, file: ScheduleFile) -> str:
        arms_text = f"{self.task.arms} arms ({format_list(file.arm_names, 6)})"
        trials_text = f"{self.task.trial_count} trials"
        if len(file.payoffs) > self.task.trial_count:
            trials_text = f"the first {self.task.trial_count} of {len(file.payoffs)} trials"
        line = f"Schedule {file.path.name}: {arms_text}, {trials_text}"
        if file.ignored_names:
            line += f"; trial numbers in {format_list(file.ignored_names)}"
        return line


def read_schedules(paths: Sequence[Path], requested_task: Task, shuffle_arms: bool) -> Schedules:
    """Read schedule files for `requested_task`.

    The files determine its arm count, length and process, except for explicitly provided settings.
    """
    if not requested_task.accepts_schedule:
        raise YokedError(
            f"{requested_task.name} does not accept a schedule, which holds only the payoffs of a "
            "task such as restless or bandit, without safe_rate"
        )
    files = [read_schedule_file(path) for path in paths]
    fixed_settings = requested_task.model_dump(exclude_unset=True)
    task = _resize_task(cast(Arms, requested_task), files, fixed_settings)
    if shuffle_arms and task.has_unequal_noise:
        raise YokedError(
            "`shuffle_arms` would separate the arms from their noise_sd; use swap_sides=true",
            parameter="shuffle_arms",
        )
    for file in files:
        _check_file(file, task)

    # Sorting gives the same estimate to participants who play the files in different orders.
    sorted_files = sorted(files, key=lambda file: file.hash)
    payoffs = np.concatenate([file.payoffs[: task.trial_count].T for file in sorted_files])
    noise_ratios = np.tile(task.compute_noise_ratios(task.example_observation)[0], len(files))
    estimated_task = select_process(task, PayoffSeries(payoffs, noise_ratios), fixed_settings)
    return Schedules(estimated_task, files, shuffle_arms, describe_process(estimated_task, task))


def _resize_task(
    task: Arms, files: Sequence[ScheduleFile], fixed_settings: Mapping[str, Any]
) -> Arms:
    """Return `task` with the arm count and length of `files`, unless `fixed_settings` set them."""
    lengths = {min(task.trial_count, len(file.payoffs)) for file in files}
    if len(lengths) > 1 and task.length_setting not in fixed_settings:
        trial_counts = format_list(f"{file.path.name} has {len(file.payoffs)}" for file in files)
        raise YokedError(
            f"the schedules differ in their number of trials ({trial_counts}); to play the start "
            f"of each, set {task.length_setting}={min(lengths)}"
        )
    size_settings = {"arms": len(files[0].arm_names), task.length_setting: min(lengths)}
    return task.parse({**size_settings, **fixed_settings})


def _check_file(file: ScheduleFile, task: Arms) -> None:
    trial_count, arm_count = file.payoffs.shape
    if arm_count != task.arms or trial_count < task.trial_count:
        raise YokedError(
            f"{file.path} has {trial_count} trials of {arm_count} arms, "
            f"but the task needs {task.trial_count} trials of {task.arms} arms"
        )
    task.check_scale(file.payoffs[: task.trial_count], file.path)
