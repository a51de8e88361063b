"""The source of a task's worlds: its generator, or schedule files."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from yoked.core.files import PathLike
from yoked.experiment.randomness import draw_episodes
from yoked.experiment.schedules import read_schedules
from yoked.experiment.task import Task, World


def make_world_factory(
    task: Task, schedules: Sequence[PathLike], seed: int, *, shuffle_arms: bool = True
) -> tuple[Task, Callable[[range], World]]:
    """Return the task to play, and a function from a range of episodes to their worlds.

    Parameters
    ----------
    schedules
        CSV files of payoffs, which also set the arms, length and process of the returned task.
        Without any, `task` generates the worlds and is returned unchanged.
    shuffle_arms
        Whether each episode permutes the arms of its schedule.
    """
    if not schedules:
        return task, partial(draw_episodes, task, seed)
    schedule_set = read_schedules([Path(path) for path in schedules], task, shuffle_arms)
    return schedule_set.task, partial(schedule_set.make_world, seed)
