"""Simulated episodes, which provide the spline solver's training states and validate its policy."""

from collections.abc import Callable, Iterator

import numpy as np

from yoked.agents.beliefs import make_initial_belief
from yoked.agents.solvers.spline.model import BeliefModel
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.task import Arrays, Floats, World, count_episodes, select_episodes
from yoked.experiment.tasks.arms import Arms

_MAX_SAMPLE_COUNT = 40_000
_MIN_SAMPLING_EPISODE_COUNT = 500
_EXPLORATION_PROBABILITY = 0.1
_VALIDATION_EPISODE_COUNT = 400

type ScoreFunction = Callable[[Arrays], Floats]
"""Maps states to scores of shape (state_count, arm_count). The highest score is chosen."""


def sample_states(task: Arms, model: BeliefModel) -> Arrays:
    """Return states visited by UCB players that have random bonuses and often explore at random."""
    rng = np.random.default_rng(0)
    # A state with more arms takes more memory.
    sample_count = _MAX_SAMPLE_COUNT * 4 // max(task.arms, 4)
    episode_count = max(_MIN_SAMPLING_EPISODE_COUNT, sample_count // task.trial_count)
    world = task.draw(rng, episode_count)
    bonuses = rng.uniform(0.3, 2, (episode_count, 1))

    def compute_scores(state: Arrays) -> Floats:
        means, sds = model.standardize_state(state)
        is_exploring = rng.random((episode_count, 1)) < _EXPLORATION_PROBABILITY
        return np.asarray(means + bonuses * sds + 5 * is_exploring * rng.random(means.shape))

    trial_states = [state for state, _ in _simulate_trials(task, world, compute_scores)]
    all_states = {
        name: np.concatenate([state[name] for state in trial_states]) for name in trial_states[0]
    }
    sample_indices = rng.permutation(episode_count * task.trial_count)[:sample_count]
    return select_episodes(all_states, sample_indices)


def is_worse_than_ucb(
    task: Arms, model: BeliefModel, gamma: float, compute_scores: ScoreFunction
) -> bool:
    """Return whether a bonus of one SD beats `compute_scores` by over three standard errors."""

    def compute_upper_bounds(state: Arrays) -> Floats:
        means, sds = model.standardize_state(state)
        return means + sds

    world = task.draw(np.random.default_rng(1), _VALIDATION_EPISODE_COUNT)
    ucb_returns = _simulate_returns(task, world, gamma, compute_upper_bounds)
    differences = ucb_returns - _simulate_returns(task, world, gamma, compute_scores)
    return bool(differences.mean() > 3 * differences.std() / np.sqrt(_VALIDATION_EPISODE_COUNT))


def _simulate_returns(
    task: Arms, world: World, gamma: float, compute_scores: ScoreFunction
) -> Floats:
    """Return the discounted return of each episode, shape (episode_count,)."""
    returns = np.zeros(count_episodes(world))
    for state, reward in _simulate_trials(task, world, compute_scores):
        returns += reward * gamma ** state["trial"]
    return returns


def _simulate_trials(
    task: Arms, world: World, compute_scores: ScoreFunction
) -> Iterator[tuple[Arrays, Floats]]:
    """Yield the solver's state and the reward of each trial."""
    episodes = EpisodeBatch(task, world)
    belief = make_initial_belief(task, count_episodes(world))
    while episodes.running_count:
        observation = episodes.observe()
        belief.update_from_observation(observation)
        state = {**belief.state, "trial": observation.trial}
        outcome = episodes.step(compute_scores(state).argmax(axis=1))
        belief.observe(outcome)
        yield state, outcome.reward
