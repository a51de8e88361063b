"""The interface through which a task type defines its models."""

from typing import NamedTuple

from yoked.experiment.task import Floats, Task
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.terms.base import UtilityComponent


class Ridge(NamedTuple):
    """A thin, curved ridge in the posterior, along which a bias offsets a tabulated parameter.

    The sampler moves in the bias's distance from the ridge. That changes its speed, and never
    the posterior.
    """

    bias_name: str
    parameter_name: str
    """The only tabulated parameter of the model."""
    bias_values: Floats
    """The bias on the ridge at each grid node of that parameter, shape (node_count,)."""


class ModelFamily:
    """The models of one task type. Register a subclass with `register_models`.

    Every model also takes `+lapse` and the terms of `register_term`, which a family never sees.
    This base class serves the tasks that have no other models.
    """

    def __init__(self, task: Task) -> None:
        self.task = task

    def list_standard_models(self) -> list[str]:
        """Return the names that the model `all` expands to."""
        return []

    def build_components(self, name: str) -> list[UtilityComponent]:
        """Return the summands of the utility of the model `name`, or none if it is unknown."""
        return []

    def get_utility_unit(self, name: str) -> float:
        """Return the unit of utility that scales the prior and the default value of `beta`.

        The default is a hundredth of the range of rewards: one point on a scale of 0 to 100.
        """
        _, reward_range = self.task.reward_scale
        return reward_range / 100

    def make_beta(self, name: str) -> Parameter:
        """Return the inverse temperature. Fix it in a model whose weights set the scale."""
        utility_unit = self.get_utility_unit(name)
        prior = Prior("gamma", 2, 10 * utility_unit)
        return Parameter("beta", 0.175 / utility_unit, prior, lower=0, paper_prior=Prior("flat"))

    def describe_terms(self) -> dict[str, str]:
        """Return a few words on each base model and each `+term`, for error messages."""
        return dict.fromkeys(self.list_standard_models(), "")

    def describe_grammar(self) -> str:
        """Return any rules for combining the terms, for error messages."""
        return ""

    def find_ridge(self, evaluator: LikelihoodEvaluator) -> Ridge | None:
        """Return the ridge in the posterior of the evaluator's model and choices, if any."""
        return None
