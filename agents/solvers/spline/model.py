"""The belief dynamics that the spline solver needs from a task."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.arms import Arms


class Successors(NamedTuple):
    """The standardised beliefs after each action and outcome."""

    means: Floats
    """Shape (state_count, action_count, outcome_count, arm_count)."""
    sds: Floats
    """The same shape as `means`."""
    probabilities: Floats
    """Broadcastable to (state_count, action_count, outcome_count)."""


class BeliefModel(ABC):
    """The transitions of the belief about a task's arms, in standardised units.

    Attributes
    ----------
    center, scale : float
        The mean and the SD of the prior, in the task's units.
    persistence : float
        The expected fraction of a mean's distance from `center` that remains after a trial.
    is_shift_invariant : bool
        Whether adding a constant to all means changes the value only linearly.
    """

    persistence: float
    is_shift_invariant: bool

    def __init__(self, task: Arms) -> None:
        self.center = task.process.center
        self.scale = task.process.mean_sd or 1.0

    @abstractmethod
    def standardize_state(self, state: Arrays) -> tuple[Floats, Floats]:
        """Return the means and the SDs, each of shape (state_count, arm_count)."""

    @abstractmethod
    def compute_successors(self, state: Arrays) -> Successors: ...
