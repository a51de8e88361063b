"""Training on the restless bandit."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
lazy import torch

from yoked.agents.beliefs import NormalBelief, make_initial_belief
from yoked.agents.networks.profiles.base import TrainingProfile
from yoked.agents.networks.profiles.designs import select_input_task
from yoked.agents.networks.recipes import Recipe
from yoked.core.errors import YokedError
from yoked.core.files import PathLike
from yoked.experiment.kalman import encode_one_hot
from yoked.experiment.task import Floats, Ints, Observation, Task, World
from yoked.experiment.tasks.restless import Restless
lazy from yoked.data.datasets import DATASETS

HUMAN_REGRET_RATE = 4.446
"""Per answered trial, of 31 people on the three published walks (Chakroun and colleagues 2020)."""

_STEP_SD = 0.1


class ReflectedWalks(Restless):
    """The training process of Tuzsus and colleagues (2024).

    Payoffs are noiseless random walks, whose steps are reversed at the ends of the payoff scale.
    """

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        # Each trial's steps are replaced, in place, by its positions in [0, 1].
        walks = _STEP_SD * rng.standard_normal((self.trials, episodes, self.arms))
        walks[0] = rng.random((episodes, self.arms))
        for previous_position, step in zip(walks[:-1], walks[1:], strict=True):  # noqa: RUF007
            is_out_of_range = np.abs(previous_position + step - 0.5) > 0.5
            step[:] = previous_position + np.where(is_out_of_range, -step, step)
        payoffs = self.center + self.payoff_scale * (walks - 0.5)
        return self.add_offers({"payoffs": payoffs.swapaxes(0, 1)}, rng)

    def round_payoffs(self, payoffs: Floats) -> Floats:
        return payoffs


def _needs_task_walks(task: Restless) -> bool:
    """Return whether `task` has features that the noiseless, bounded walks lack."""
    return task.decay == 1 or task.payoff == "bernoulli" or task.has_unequal_noise


def _make_recipe_overrides(task: Restless) -> dict[str, str]:
    return {"walks": "task"} if _needs_task_walks(task) else {}


def _make_substitute_task(task: Restless, recipe: Recipe) -> Task:
    if recipe.walks == "task":
        return task
    if _needs_task_walks(task):
        raise YokedError("payoff=bernoulli, decay=1 and unequal noise need walks=task")
    if recipe.remove_luck:
        raise YokedError("remove_luck needs walks=task, not walks=reflected")
    return ReflectedWalks.parse(task.model_dump())


def _compute_control_variates(
    task: Restless, first_observation: Observation, actions: Ints, rewards: Floats
) -> Floats:
    if task.payoff == "bernoulli":
        return _compute_bernoulli_variates(task, actions, rewards)
    return _compute_gaussian_variates(task, first_observation, actions, rewards)


def _compute_bernoulli_variates(task: Restless, actions: Ints, rewards: Floats) -> Floats:
    """Return the prediction error, and its product with the posterior SD, on the last axis."""
    episode_indices = np.arange(actions.shape[1])
    belief = make_initial_belief(task, actions.shape[1])
    variates = np.empty((*actions.shape, 2))
    for trial, (action, reward) in enumerate(zip(actions, rewards, strict=True)):
        errors = reward - belief.mean[action, episode_indices]
        variates[trial, :, 0] = errors
        variates[trial, :, 1] = errors * np.sqrt(belief.variance[action, episode_indices])
        belief.update(encode_one_hot(action, task.arms), reward)
    return variates


def _compute_gaussian_variates(
    task: Restless, first_observation: Observation, actions: Ints, rewards: Floats
) -> Floats:
    """Return three functions of each payoff's prediction error that have an expectation of 0.

    A random payoff changes the future value by a hundred times as much as a good choice does. The
    first variate is the update of the chosen arm's posterior mean. The others are the excess of the
    updated mean over the best alternative plus a margin, minus the expectation of that excess.
    They never reach a network's inputs.

    Parameters
    ----------
    actions, rewards : ndarray, shape (trial_count, episode_count)

    Returns
    -------
    ndarray, shape (trial_count, episode_count, 3)
    """
    episode_count = actions.shape[1]
    episode_indices = np.arange(episode_count)
    belief = NormalBelief(task, episode_count)
    belief.update_from_observation(first_observation)
    # The belief before each payoff: of the chosen arm, and of the best other arm.
    means = np.empty(actions.shape)
    variances = np.empty(actions.shape)
    alternative_means = np.empty(actions.shape)
    for trial, (action, reward) in enumerate(zip(actions, rewards, strict=True)):
        is_chosen = encode_one_hot(action, task.arms)
        means[trial] = belief.mean[action, episode_indices]
        variances[trial] = belief.variance[action, episode_indices]
        alternative_means[trial] = np.where(is_chosen, -np.inf, belief.mean).max(axis=0)
        belief.update(is_chosen, reward)

    noise_sds = task.max_noise_sd * belief.noise_ratios[actions, episode_indices]
    predictive_sds = np.sqrt(variances + noise_sds**2)
    innovations = (rewards - means) / predictive_sds
    update_sds = variances / predictive_sds
    variates = [update_sds * innovations]
    for margin in (0, task.initial_sd / 2):
        z_scores = (means - alternative_means - margin) / update_sds
        probabilities = torch.special.ndtr(torch.from_numpy(z_scores)).numpy()
        densities = np.exp(-z_scores * z_scores / 2) / np.sqrt(2 * np.pi)
        expected_excesses = z_scores * probabilities + densities
        variates.append(update_sds * (np.maximum(z_scores + innovations, 0) - expected_excesses))
    return np.stack(variates, axis=2)


def _find_human_regret_rate(task: Restless, schedules: Sequence[PathLike]) -> float | None:
    if task != Restless():
        return None
    _, *walk_checksums = DATASETS["tuzsus2024"].files.values()
    checksums = {sha256(Path(path).read_bytes()).hexdigest() for path in schedules}
    return HUMAN_REGRET_RATE if checksums == set(walk_checksums) else None


PROFILE = TrainingProfile(
    explorer_overrides={
        "walks": "task",
        "remove_luck": True,
        "endless": True,
        "symmetric": True,
        "units": 32,
        "reward_gain": 5.0,
        "discount": 0.98,
        "entropy": 0.012,
        "updates": 4000,
    },
    default_shipped_recipe="paper",
    make_recipe_overrides=_make_recipe_overrides,
    select_input_task=select_input_task,
    make_substitute_task=_make_substitute_task,
    compute_control_variates=_compute_control_variates,
    find_human_regret_rate=_find_human_regret_rate,
)
