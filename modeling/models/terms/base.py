"""The interface of a term, and how its features enter a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from yoked.experiment.kalman import Values
from yoked.experiment.task import Arrays, Bools, Floats, Observation, Task
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.parameters import Parameter


class Term(ABC):
    """Holds the state of one episode, and computes one or more features of each action.

    Arrays have shape (action_count, batch_size). The batch is either episodes in play or posterior
    draws, and any value or array may have a batch size of 1, to be broadcast.

    A term with no fitted parameter reaches Stan as a regressor. One with up to three is tabulated
    on a grid of them, unless it has a `stan_call`. `yoked.program` prints a subclass's docstring.

    Parameters
    ----------
    values
        The value of each parameter of the model, by name.
    """

    memoryless: ClassVar[bool] = False
    """Whether the features depend on the observation alone. `values` then holds only scalars, and
    all decisions of a player are evaluated as one batch."""

    stan_functions: ClassVar[str] = ""
    """Stan code that defines the functions that `stan_call` uses."""

    stan_call: ClassVar[str] = ""
    """A Stan expression for the weighted features of each alternative minus the chosen action's.

    It is a vector, ordered by alternative (see `Choices.action_order`) and within each by answered
    decision, forced ones included. The term's parameters and `stan_inputs` are available under
    their names. `{feature}` expands to that feature's weight times `beta`, `{parameter}` to that
    parameter, and either to 0 if the model lacks it.
    """

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        self.task = task
        self.values = values

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        """Return the parameters that the features depend on, excluding their weights."""
        return []

    @abstractmethod
    def features(self, observation: Observation) -> dict[str, Floats]:
        """Return each feature before a decision, shape (action_count, batch_size)."""

    def update(self, chosen: Bools, reward: Floats) -> None:  # noqa: B027
        """Update the state after a decision.

        Parameters
        ----------
        chosen : ndarray, shape (action_count, batch_size)
            One-hot, or all false for a miss.
        reward : ndarray, shape (batch_size,)
        """

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        """Return the one-dimensional data arrays that `stan_call` uses, by name."""
        return {}


class UtilityComponent(NamedTuple):
    """One summand of an action's utility: a term's feature, times `weight` unless that is None."""

    term: type[Term]
    feature: str
    weight: Parameter | None = None


def read_stan_functions(file_name: str) -> str:
    """Read the Stan code of a built-in term from this directory."""
    return Path(__file__).with_name(file_name).read_text()
