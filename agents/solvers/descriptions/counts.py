"""The description that bandits with Bernoulli payoffs share."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from yoked.agents.solvers.base import Solver
from yoked.agents.solvers.counts import make_count_state
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import Description
from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.tasks.arms import Arms

_MAX_PLOTTED_POINT_COUNT = 13
_Count = Annotated[int, Field(ge=0, le=10**6)]


class _State(Settings):
    counts: tuple[tuple[_Count, _Count], ...] | None = None
    """Each arm's wins and losses so far."""


class CountDescription(Description):
    """If the solver has a finite `horizon`, a state must have fewer pulls than that."""

    def __init__(self, task: Arms, solver: Solver, horizon: int | None = None) -> None:
        self.task = task
        self.solver = solver
        self._horizon = horizon

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        arm_count = self.task.arms
        counts = np.array(_State.parse(state).counts or [[0, 0]] * arm_count)
        if len(counts) != arm_count:
            raise YokedError(f"counts must hold wins and losses for each of {arm_count} arms")
        if self._horizon is not None and counts.sum() >= self._horizon:
            raise YokedError(f"these counts leave none of the {self._horizon} trials to play")
        return self._describe_action_values(make_count_state(counts[None]))

    def compute_curves(self) -> Curves:
        pull_counts = np.arange(min(self.task.trial_count, _MAX_PLOTTED_POINT_COUNT))
        loss_counts = pull_counts // 3
        counts = np.zeros((len(pull_counts), self.task.arms, 2), np.int64)
        counts[:, 0, 0] = pull_counts - loss_counts
        counts[:, 0, 1] = loss_counts
        values = self.solver.compute_values(make_count_state(counts))
        contrast = np.r_[1.0, -1.0, np.zeros(self.task.arms - 2)]
        return Curves(
            title="An arm that wins two pulls in three, against an untried one",
            x_label="Pulls of the first arm",
            x=pull_counts.astype(float),
            y_label="Lead of the first arm",
            lines={
                "Q": values.q @ contrast,
                "Immediate value": values.iev @ contrast,
                "Future value": values.fev @ contrast,
            },
        )
