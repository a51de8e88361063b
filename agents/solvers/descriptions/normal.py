"""The description that bandits with normal payoffs share."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from yoked.agents.beliefs import NormalBelief, make_initial_belief
from yoked.agents.solvers.base import Solver
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import Description
from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.kalman import encode_one_hot
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.arms import Arms


class _State(Settings):
    means: tuple[float, ...] | None = None
    """The posterior mean of each arm, at the time of choice."""
    sds: tuple[Annotated[float, Field(ge=0, le=1e9)], ...] | None = None
    """The posterior SD of each arm."""
    safe: tuple[bool, ...] | None = None
    """Whether each arm is safe, in a task with `safe_rate`. By default none is."""
    trial: int = Field(default=0, ge=0)
    """The number of completed trials."""
    fixed_payouts: tuple[float, ...] | None = None
    """Also simulate choices from this state, with these payoffs on every trial."""
    trials: int = Field(default=200, ge=1, le=10_000)
    """The number of trials to simulate."""


class NormalDescription(Description):
    """In its methods, `means` and `sds` have shape (arm_count,)."""

    def __init__(self, task: Arms, solver: Solver) -> None:
        self.task = task
        self.solver = solver
        self._noise_ratios = self._compute_noise_ratios(None)

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        request = _State.parse(state)
        process = self.task.process
        arm_count = self.task.arms
        means = np.array(request.means or [process.center] * arm_count)
        sds = np.array(request.sds or [process.mean_sd] * arm_count)
        if {
            len(means),
            len(sds),
            len(request.fixed_payouts or means),
            len(request.safe or means),
        } != {arm_count}:
            raise YokedError(f"the state must hold one number for each of {arm_count} arms")
        self._noise_ratios = self._compute_noise_ratios(request.safe)

        report = self._describe_action_values(
            self._make_state(means[None], sds[None], request.trial)
        )
        report["q2_minus_q1"] = report["q"][1] - report["q"][0]
        indifference_point = self._find_indifference_point(means, sds)
        if indifference_point is not None:
            report["indifference_lead"] = indifference_point
        if request.fixed_payouts:
            choices = self._simulate_choices(means, sds, request.fixed_payouts, request.trials)
            report["choices"] = choices
            report["arm1_pulls"] = choices.count(0)
        return report

    def compute_curves(self) -> Curves:
        prior_sd = self.task.process.mean_sd
        mean_differences = np.linspace(-1, 2, 61) * prior_sd
        means = np.full(self.task.arms, self.task.process.center, float)
        lines = {}
        for sd_fraction in (0.25, 0.6, 0.9):
            sds = np.full(self.task.arms, sd_fraction * prior_sd)
            sds[0] = prior_sd / 4
            label = f"Rivals' SD {sd_fraction * prior_sd:.3g}"
            lines[label] = self._compute_q_differences(mean_differences, means, sds)
        title = f"A well-known arm (SD {prior_sd / 4:.3g}) must lead an uncertain one to be chosen"
        return Curves(
            title=title,
            x_label="Lead of the first arm's mean",
            x=mean_differences,
            y_label="Lead of its Q",
            lines=lines,
        )

    def _find_indifference_point(self, means: Floats, sds: Floats) -> float | None:
        """Return the mean difference nearest to 0 at which the first two arms have equal Q."""
        mean_differences = np.linspace(-6, 6, 4801) * max(self.task.process.mean_sd, *sds)
        q_differences = self._compute_q_differences(mean_differences, means, sds)
        crossing_indices = np.flatnonzero(np.diff(q_differences > 0))
        if not crossing_indices.size:
            return None
        nearest_index = crossing_indices[np.abs(mean_differences[crossing_indices]).argmin()]
        bracket = slice(nearest_index, nearest_index + 2)
        return float(np.interp(0, q_differences[bracket], mean_differences[bracket]))

    def _compute_q_differences(
        self, mean_differences: Floats, means: Floats, sds: Floats
    ) -> Floats:
        """Return the first arm's Q minus the second's, at each difference between their means."""
        batch_means = np.tile(means.astype(float), (len(mean_differences), 1))
        batch_means[:, 0] = batch_means[:, 1] + mean_differences
        batch_sds = np.broadcast_to(sds, batch_means.shape)
        q_values = self.solver.compute_values(self._make_state(batch_means, batch_sds, trial=0)).q
        return np.asarray(q_values[:, 0] - q_values[:, 1])

    def _simulate_choices(
        self, means: Floats, sds: Floats, payoffs: tuple[float, ...], trial_count: int
    ) -> list[int]:
        belief = make_initial_belief(self.task, 1)
        if not isinstance(belief, NormalBelief):
            raise YokedError("fixed_payouts needs payoff=gaussian")
        belief.noise_ratios = self._noise_ratios.T
        belief.mean = means[:, None]
        belief.variance = sds[:, None] ** 2
        choices: list[int] = []
        for trial in range(trial_count):
            state = {**belief.state, "trial": np.array([trial])}
            action = self.solver.find_optimal_actions(state).argmax(axis=1)
            belief.update(encode_one_hot(action, len(means)), np.array(payoffs)[action])
            choices.append(action.item())
        return choices

    def _compute_noise_ratios(self, is_safe: tuple[bool, ...] | None) -> Floats:
        """Return the noise ratios of one state, shape (1, arm_count)."""
        observation = self.task.example_observation
        if is_safe and "safe" not in observation.shown:
            raise YokedError("the state's safe needs a task with safe_rate")
        shown = {**observation.shown, "safe": np.array([is_safe or [False] * self.task.arms])}
        return self.task.compute_noise_ratios(observation._replace(shown=shown))

    def _make_state(self, means: Floats, sds: Floats, trial: int) -> Arrays:
        """Return the solver's state for `means` and `sds` of shape (state_count, arm_count)."""
        trials = np.full(len(means), trial)
        return {"means": means, "sds": sds, "trial": trials, "noise_ratios": self._noise_ratios}
