"""The task-specific parts of training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from yoked.agents.networks.recipes import Recipe
from yoked.core.errors import YokedError
from yoked.core.files import PathLike
from yoked.experiment.task import Floats, Ints, Observation, Task

type ControlVariateFunction = Callable[[Any, Observation, Ints, Floats], Floats]
"""Maps a task, the first observation, and the actions and rewards to control variates.

The actions and rewards have shape (step_count, episode_count).
The result has shape (step_count, episode_count, variate_count). Each variate must have an
expectation of 0 for every action, so that subtracting it leaves the expected gradient unchanged.
"""


class IncompatibleDesignError(YokedError):
    """Its message completes the sentence "the network was trained"."""


@dataclass(frozen=True)
class TrainingProfile:
    """The defaults allow training on any task."""

    recipe_overrides: Mapping[str, Any] = field(default_factory=dict)
    """Settings that replace those of every recipe."""
    explorer_overrides: Mapping[str, Any] = field(default_factory=dict)
    """Further settings for the recipe `explorer`."""
    make_recipe_overrides: Callable[[Any], Mapping[str, Any]] | None = None
    """Returns further settings of every recipe that depend on the task's settings."""
    select_input_task: Callable[[Any, Any], Task] | None = None
    """Maps the training task and the requested one to the task whose inputs a network receives.
    It raises `IncompatibleDesignError` if the network cannot play the requested one."""
    learned_settings: Sequence[str] = ()
    """Task settings that a network learns but never observes, so that they must match in play."""
    default_shipped_recipe: str = "explorer"
    """The recipe of the shipped networks that the player `rnn` uses."""
    make_substitute_task: Callable[[Any, Recipe], Task] | None = None
    """Returns the task to train on, given the requested one."""
    compute_control_variates: ControlVariateFunction | None = None
    """Serves the recipe setting `remove_luck`."""
    find_human_regret_rate: Callable[[Any, Sequence[PathLike]], float | None] | None = None
    """Returns the published regret per trial of people on a task and its schedules, if any."""
