"""What the models of the stopping tasks (beads, patch and sampling) have in common."""

from abc import ABC, abstractmethod

from yoked.agents.solvers.registry import has_solver
from yoked.modeling.models.family import ModelFamily
from yoked.modeling.models.parameters import make_weight
from yoked.modeling.models.terms.base import UtilityComponent
from yoked.modeling.models.terms.stopping import FirstAction


class StoppingModels(ModelFamily, ABC):
    """The model `normative`, and the field's heuristic alternative, `threshold`.

    Both assume the task's rules, so a subclass of the task that has no solver gets neither.
    """

    @abstractmethod
    def build_normative_components(self) -> list[UtilityComponent]: ...

    @abstractmethod
    def build_threshold_components(self) -> list[UtilityComponent]: ...

    def list_standard_models(self) -> list[str]:
        return ["normative", "threshold"] if has_solver(self.task) else []

    def describe_terms(self) -> dict[str, str]:
        descriptions = {
            "normative": "optimal values under subjective costs and beliefs",
            "threshold": "the field's heuristic",
        }
        return {name: descriptions.get(name, "") for name in self.list_standard_models()}

    def build_components(self, name: str) -> list[UtilityComponent]:
        if name not in self.list_standard_models():
            return []
        if name == "normative":
            return self.build_normative_components()
        return self.build_threshold_components()

    def build_bias_component(self, name: str, *, fitted: bool = True) -> UtilityComponent:
        """Return a constant `name` that is added to the utility of action 0."""
        _, reward_range = self.task.reward_scale
        weight = make_weight(name, 0, prior_mean=0, prior_sd=0.3 * reward_range, fitted=fitted)
        return UtilityComponent(FirstAction, "first_action", weight)
