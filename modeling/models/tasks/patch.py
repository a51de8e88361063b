"""The models of the patch-leaving task."""

from collections.abc import Mapping

import numpy as np

from yoked.agents.solvers.patch import PatchSolver
from yoked.agents.solvers.registry import get_solver
from yoked.experiment.kalman import Values
from yoked.experiment.task import Bools, Floats, Observation, Task
from yoked.experiment.tasks.patch import LEAVE, STAY, Patch
from yoked.modeling.models.family import Ridge
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.tasks.stopping import StoppingModels
from yoked.modeling.models.terms.base import Term, UtilityComponent
from yoked.modeling.models.terms.stopping import SubjectiveValues, make_scale_factor


class PatchValues(SubjectiveValues):
    """q(a) is the optimal action value, less the best one, if rewards are discounted by
    discount per second and travel times are multiplied by travel_scale.
    """

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [
            Parameter("discount", 0.97, Prior("beta", 20, 1.5), lower=1e-6, upper=1),
            make_scale_factor("travel_scale"),
        ]

    @classmethod
    def build_solver(cls, task: Task, values: Mapping[str, float]) -> PatchSolver:
        assert isinstance(task, Patch)
        discount_per_tick = max(values["discount"] ** task.tick_seconds, 1e-9)
        return PatchSolver(task, discount_per_tick, values["travel_scale"])


class LearnedRate(Term):
    """surplus(stay) = expected harvest - rate * harvest duration, and surplus(leave) = 0.
    The reward rate starts at the optimal one, and is learned (Constantino and Daw):
      rate <- rate + (1 - (1 - alpha)^seconds) * (reward / duration - rate)
    """

    task: Patch

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        solver = get_solver(task)
        assert isinstance(solver, PatchSolver)
        self._reward_per_tick = np.array([solver.fixed_point])

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [Parameter("alpha", 0.02, Prior("beta", 1.5, 30), lower=0, upper=1)]

    def features(self, observation: Observation) -> dict[str, Floats]:
        self._travel_delay = observation.shown["delay"]
        opportunity_cost = self._reward_per_tick * self.task.harvest_ticks
        surplus = observation.shown["expected"] - opportunity_cost
        return {"surplus": np.outer([1, 0], surplus)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        tick_count = self.task.count_ticks(self._travel_delay, chosen[LEAVE])
        step_size = 1 - (1 - self.values["alpha"]) ** (tick_count * self.task.tick_seconds)
        prediction_error = reward / tick_count - self._reward_per_tick
        self._reward_per_tick = self._reward_per_tick + step_size * prediction_error


class PatchModels(StoppingModels):
    def build_normative_components(self) -> list[UtilityComponent]:
        return [UtilityComponent(PatchValues, "q"), self.build_bias_component("stay_bias")]

    def build_threshold_components(self) -> list[UtilityComponent]:
        return [UtilityComponent(LearnedRate, "surplus"), self.build_bias_component("stay_bias")]

    def find_ridge(self, evaluator: LikelihoodEvaluator) -> Ridge | None:
        """Return the `stay_bias` that makes both actions equal, on average, at each departure."""
        model = evaluator.model
        bias = model.parameters.get("stay_bias")
        tabulated_names = [name for grid in model.grids.values() for name in grid.names]
        if not bias or not bias.fitted or bias.bound_count or len(tabulated_names) != 1:
            return None
        component = next(
            component for component in model.components if component.term in model.grids
        )
        table = evaluator.tables[component.term][component.feature]
        departures = table[evaluator.choices.action == LEAVE]
        leave_advantages = departures[:, LEAVE] - departures[:, STAY]
        bias_values = leave_advantages.sum(axis=0) / max(len(departures), 1)
        return Ridge(bias.name, tabulated_names[0], bias_values)
