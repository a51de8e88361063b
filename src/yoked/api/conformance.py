"""Conformance checks for users' tasks, players and terms."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd

from yoked.agents.heuristics import RandomPlayer
from yoked.api.players import build_agent
from yoked.core.errors import YokedError, format_list
from yoked.data.loading import load
from yoked.data.schema import COLUMNS, MISS
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.plan import Plan
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams, draw_episodes
from yoked.experiment.simulation import play_batch, simulate_plan
from yoked.experiment.task import Arrays, Ints, Observation, Task
from yoked.experiment.tasks import get_task_type
from yoked.modeling.analysis.shadowing import compute_shadow_probabilities
from yoked.modeling.models.choices import Choices, split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model
from yoked.modeling.models.player import ModelPlayer
from yoked.modeling.models.registry import build_model
lazy from yoked.modeling.stan.pointwise import sample_log_likelihood

type TaskLike = str | Task | type[Task]

_SEED = 0
_BATCH_SIZE = 3
_EPISODES = range(_BATCH_SIZE)
_MAX_DECISIONS = 200_000
_MISS_PROBABILITY = 0.1
_PROBABILITY_TOLERANCE = 0.02
_LOG_LIKELIHOOD_TOLERANCE = 1e-6


def check_task(task: TaskLike) -> None:
    """Play at random, and check that the rules are pure, terminate and keep episodes independent.

    Parameters
    ----------
    task
        An instance, or a class or registered name for the default settings.

    Raises
    ------
    YokedError
        At the first violation.
    """
    task = _resolve_task(task)
    with _prefix_errors(f"the task {task.name}"):
        _check_serialization(task)
        _check_draw(task)
        _check_column_names(task)
        _check_rules(task)
        _check_episode_independence(task, _InattentivePlayer())
        _simulate_records(task)


def check_player(player: str | Player, task: TaskLike = "restless") -> None:
    """Check that a player acts legally, is reproducible and keeps episodes independent.

    Parameters
    ----------
    player
        An instance, or a name as in `yoked.run`.
    task
        The task to play, as in `check_task`.

    Raises
    ------
    YokedError
        At the first violation.
    """
    if isinstance(player, str):
        player_name = player
        player = build_agent(player_name, {})
    else:
        player_name = type(player).__name__
    with _prefix_errors(f"the player {player_name}"):
        _check_episode_independence(_resolve_task(task), player)


def check_term(model: str, task: TaskLike = "restless") -> None:
    """Check that a model has the same choice probabilities in simulation, in NumPy and in Stan.

    This compiles the model's Stan program.

    Parameters
    ----------
    model
        The name of a model that includes the term, such as `kalman+streak`.
    task
        The task to play, as in `check_task`.

    Raises
    ------
    YokedError
        At the first violation.
    """
    task = _resolve_task(task)
    with _prefix_errors(f"the model {model}"):
        _check_model(build_model(model, task), task)


class _InattentivePlayer(RandomPlayer):
    """Chooses at random, and misses a decision with probability `_MISS_PROBABILITY`."""

    def act(self, observation: Observation) -> Ints:
        is_missed = self.random.uniform(1)[:, 0] < _MISS_PROBABILITY
        return np.where(is_missed, MISS, super().act(observation))


def _check_serialization(task: Task) -> None:
    settings_json = task.model_dump_json()
    if type(task).model_validate_json(settings_json) != task:
        raise YokedError(f"its settings change in a round trip through JSON: {settings_json}")


def _check_draw(task: Task) -> None:
    world = draw_episodes(task, _SEED, _EPISODES)
    if name := _find_differing_entry(world, draw_episodes(task, _SEED, _EPISODES)):
        raise YokedError(
            f"world entry {name!r} differs between two calls of draw with the same seed; "
            "draw must take all random numbers from rng"
        )
    for name, values in task.draw(np.random.default_rng(_SEED), _BATCH_SIZE).items():
        if len(values) != _BATCH_SIZE:
            raise YokedError(
                f"world entry {name!r} has shape {np.shape(values)} for episodes={_BATCH_SIZE}; "
                "draw must return arrays whose first axis is the episode"
            )


def _check_column_names(task: Task) -> None:
    world = draw_episodes(task, _SEED, _EPISODES)
    hidden = task.hidden(world, task.start(world))
    names = [*COLUMNS, *task.example_observation.shown, *task.example_outcome.shown, *hidden]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise YokedError(
            f"the records already have the columns {format_list(duplicates)}; the entries of "
            "shown, hidden and Outcome.shown need distinct names other than the standard columns"
        )


def _check_rules(task: Task) -> None:
    world = draw_episodes(task, _SEED, _EPISODES)
    original_world = deepcopy(world)
    batch = EpisodeBatch(task, world)
    player = _InattentivePlayer()
    player.start(task, RandomStreams(_SEED, _EPISODES))
    for _ in range(_MAX_DECISIONS):
        _check_step(batch, player)
        if not batch.running_count:
            break
    else:
        raise YokedError(f"done is still false after {_MAX_DECISIONS:,} decisions")
    if name := _find_differing_entry(world, original_world):
        raise YokedError(
            f"its rules modify world entry {name!r} in place; copy an array before changing it"
        )


def _check_step(batch: EpisodeBatch, player: Player) -> None:
    """Advance `batch` by one decision, and check the results of `legal` and `step`."""
    state = batch.state
    original_state = deepcopy(state)
    observation = batch.observe()
    has_legal_action = observation.legal.any(axis=1)
    if not has_legal_action.all():
        raise YokedError(f"legal allows no action in episode {has_legal_action.argmin()}")

    action = player.act(observation)
    _, first_outcome = batch.task.step(batch.world, state, action)
    if name := _find_differing_entry(state, original_state):
        raise YokedError(f"step modifies state entry {name!r} in place; return a new state")

    reward = batch.step(action).reward
    if reward.shape != action.shape or not np.isfinite(reward).all():
        raise YokedError(
            f"step returned reward={reward} for action={action}; it must return one finite reward "
            f"per episode, also for a miss ({MISS})"
        )
    if not np.array_equal(first_outcome.reward, reward):
        raise YokedError(
            f"step is random: the same arguments gave reward={first_outcome.reward} and "
            f"reward={reward}; all random numbers must come from draw"
        )
    has_advanced = (batch.state["trial"] > state["trial"]) | (batch.state["step"] > state["step"])
    is_stalled = batch.is_running & ~has_advanced
    if is_stalled.any():
        raise YokedError(
            f"step increased neither state['trial'] nor state['step'] in episode "
            f"{is_stalled.argmax()}; compute the new state with yoked.next_trial"
        )


def _check_episode_independence(task: Task, player: Player) -> None:
    episode_index = _EPISODES[-1]
    batch_columns = _play_last_episode(task, player, _EPISODES)
    repeated_columns = _play_last_episode(task, player, _EPISODES)
    if column := _find_differing_entry(batch_columns, repeated_columns):
        raise YokedError(
            f"episode {episode_index}: column {column!r} differs between two runs with "
            f"seed={_SEED}; take random numbers from self.random, and reset all state in start"
        )
    single_columns = _play_last_episode(task, player, _EPISODES[-1:])
    if column := _find_differing_entry(batch_columns, single_columns):
        raise YokedError(
            f"episode {episode_index}: column {column!r} differs between batch_size=1 and "
            f"batch_size={_BATCH_SIZE}; episodes must not share state"
        )


def _play_last_episode(task: Task, player: Player, episodes: range) -> Arrays:
    """Play `episodes` as one batch, and return the actions and rewards of the last."""
    world = draw_episodes(task, _SEED, episodes)
    columns = play_batch(task, world, player, RandomStreams(_SEED, episodes))
    is_last_episode = columns["episode"] == len(episodes) - 1
    return {name: columns[name][is_last_episode] for name in ("action", "reward")}


def _check_model(model: Model, task: Task) -> None:
    player = ModelPlayer(lambda task, random: (model, model.make_parameter_values()))
    _check_episode_independence(task, player)
    records = _simulate_records(task)
    _check_numpy_likelihood(model, player, records)
    _, choices = next(split_choices_by_player(records))
    _check_stan_likelihood(model, choices)


def _check_numpy_likelihood(model: Model, player: ModelPlayer, records: pd.DataFrame) -> None:
    """Compare the likelihood at the initial parameter values with the policy of `player`."""
    policy_probabilities = compute_shadow_probabilities(records, player, _SEED)["probability"]
    initial_values = [parameter.initial_value for parameter in model.fitted_parameters]
    # With two draws, a term that does not broadcast over its batch fails.
    draws = np.array([initial_values, initial_values])
    choices_by_player = [choices for _, choices in split_choices_by_player(records)]
    log_likelihood = np.vstack(
        [
            LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
            for choices in choices_by_player
        ]
    )
    is_scored = np.concatenate([choices.is_scored for choices in choices_by_player])
    if not np.isfinite(log_likelihood).all():
        raise YokedError(
            "its log-likelihood is not finite; features must be finite, also after a miss"
        )
    difference = np.abs(np.exp(log_likelihood[:, 1]) - policy_probabilities[is_scored]).max()
    if difference > _PROBABILITY_TOLERANCE:
        raise YokedError(
            f"the probability of one choice differs by {difference:.3g} between fitting and "
            f"simulation; the tolerance is {_PROBABILITY_TOLERANCE}"
        )


def _check_stan_likelihood(model: Model, choices: Choices) -> None:
    draws, stan_log_likelihood = sample_log_likelihood(model, choices)
    numpy_log_likelihood = LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
    difference = np.abs(stan_log_likelihood - numpy_log_likelihood).max()
    if np.isnan(difference) or difference > _LOG_LIKELIHOOD_TOLERANCE:
        raise YokedError(
            f"the log-likelihood of one decision differs by {difference:.3g} between Stan and "
            "NumPy; stan_call must compute the same features as features and update"
        )


def _simulate_records(task: Task) -> pd.DataFrame:
    make_world = partial(draw_episodes, task, _SEED)
    plan = Plan(task, make_world, _SEED, _BATCH_SIZE, id="check", group="check")
    return load(simulate_plan(plan, _InattentivePlayer()))


def _resolve_task(task: TaskLike) -> Task:
    if isinstance(task, Task):
        return task
    task_type = get_task_type(task) if isinstance(task, str) else task
    return task_type()


def _find_differing_entry(first: Arrays, second: Arrays) -> str | None:
    return next((name for name in first if not np.array_equal(first[name], second[name])), None)


@contextmanager
def _prefix_errors(subject: str) -> Iterator[None]:
    """Convert any exception into a `YokedError` that names `subject`."""
    try:
        yield
    except Exception as error:
        message = str(error) if isinstance(error, YokedError) else repr(error)
        raise YokedError(f"{subject} fails its check: {message}") from error
