"""The models of the stationary bandit, which also serve the novelty bandit."""

from yoked.agents.solvers.registry import has_solver
from yoked.modeling.models.tasks.arms import ArmsModels


class BanditModels(ArmsModels):
    """The standard models include the normative ones, if the task has a solver."""

    def list_standard_models(self) -> list[str]:
        names = super().list_standard_models()
        if has_solver(self.task):
            names += ["normative", "normative+P"]
        return names
