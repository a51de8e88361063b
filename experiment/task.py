"""The Task interface: settings, and pure functions over a batch of episodes."""

from abc import abstractmethod
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.core.settings import Settings

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

type Arrays = dict[str, NDArray[Any]]
"""Arrays by name, called entries. The first axis of each is the episode."""

type World = Arrays
"""All random variables of a batch of episodes, drawn in advance. Players cannot read it."""

type State = Arrays
"""The current state of a batch: `trial`, `step`, `task_time` and any task-specific entries."""


class Observation(NamedTuple):
    """The input to a player before a decision, for a batch of episodes.

    Attributes
    ----------
    trial : ndarray of int, shape (episode_count,)
        The trial's index in its episode, from 0.
    step : ndarray of int, shape (episode_count,)
        The decision's index in its trial, from 0.
    legal : ndarray of bool, shape (episode_count, action_count)
        Whether each action is legal. `MISS` is always legal.
    shown : dict of ndarray, each of shape (episode_count,) or (episode_count, column_count)
        The result of `Task.shown`.
    """

    trial: Ints
    step: Ints
    legal: Bools
    shown: Arrays

    def select(self, indices: slice | Ints) -> Observation:
        """Return the observation of the episodes at `indices`."""
        shown = select_episodes(self.shown, indices)
        return Observation(self.trial[indices], self.step[indices], self.legal[indices], shown)


class Outcome(NamedTuple):
    """The feedback to a player after a decision, for a batch of episodes.

    Attributes
    ----------
    action : ndarray of int, shape (episode_count,)
        The action taken, or `MISS`.
    reward : ndarray of float, shape (episode_count,)
        Finite, also after a miss.
    shown : dict of ndarray, each of shape (episode_count,) or (episode_count, column_count)
        Any further feedback. Each entry becomes columns of the records.
    """

    action: Ints
    reward: Floats
    shown: Arrays


class SeedFormat(NamedTuple):
    """The fixed part of a task's serialization for `derive_task_seed`. Never change one.

    Attributes
    ----------
    label
        The name that starts the serialization.
    setting_names
        The settings that are always included, in order. Any other setting is included only if it
        differs from its default, so adding a setting changes no existing seed.
    """

    label: str
    setting_names: tuple[str, ...]


class Task(Settings):
    """The base class of tasks. Its pydantic fields are the settings, and its methods the rules.

    A subclass sets `name` and implements `actions`, `draw`, `step` and `done`. Everything else has
    a default. An episode is a sequence of trials, and a trial has one or more decisions (steps).

    The rules are pure: they do not modify their arguments, and only `draw` uses random numbers.
    They operate on a batch of independent episodes, and never receive a state that is `done`,
    except in `done` itself. `yoked.check_task` tests a subclass.
    """

    name: ClassVar[str]
    """The name in commands and records: lowercase letters, digits and underscores."""
    citation: ClassVar[str] = ""
    """A sentence for reports that cites the source. Not inherited under another `name`."""
    seed_format: ClassVar[SeedFormat | None] = None
    """Keeps the seeds of yoked runs stable. With None they depend on the class name and on all
    settings. Not inherited under another `name`."""
    is_timed: ClassVar[bool] = False
    """Whether `task_time` counts the seconds of `compute_duration` instead of trials."""
    has_arms: ClassVar[bool] = False
    """Whether each trial is one choice among arms, as in a bandit."""
    replaces_arms: ClassVar[bool] = False
    """Whether arms can be replaced during an episode, as `find_replaced_arms` reports."""
    inputs_per_arm: ClassVar[int | None] = None
    """The number of blocks, each of one input per arm, that end `compute_network_inputs`. None if
    the actions are not interchangeable arms."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        parent_name = getattr(super(cls, cls), "name", None)
        if vars(cls).get("name", parent_name) == parent_name:
            return
        if "citation" not in vars(cls):
            cls.citation = ""
        if "seed_format" not in vars(cls):
            cls.seed_format = None

    # The rules

    @property
    @abstractmethod
    def actions(self) -> int:
        """The number of actions, `action_count`. They are numbered from 0, and `MISS` is -1."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        """Draw all random variables of `episodes` episodes from `rng`.

        Returns
        -------
        dict of ndarray, each of shape (episodes, ...)
            The world, which the other rules receive.
        """

    def start(self, world: World) -> State:
        """Return the state before the first decision.

        The default has `trial`, `step` and `task_time`, all 0 and of shape (episode_count,). A
        subclass can add entries of shape (episode_count, ...).
        """
        return make_initial_state(count_episodes(world))

    def shown(self, world: World, state: State) -> Arrays:
        """Return the variables that the player observes before a decision.

        Returns
        -------
        dict of ndarray, each of shape (episode_count,) or (episode_count, column_count)
            An entry `x` is recorded in the column `x`, or in `x_0`, `x_1` and so on.
        """
        return {}

    def legal(self, shown: Arrays) -> Bools | None:
        """Return the legal actions for the result of `shown`, at least one per episode.

        Returns
        -------
        ndarray of bool, shape (episode_count, action_count), or None if all are legal
        """
        return None

    @abstractmethod
    def step(self, world: World, state: State, action: Ints) -> tuple[State, Outcome]:
        """Apply one decision to each episode.

        Parameters
        ----------
        action : ndarray of int, shape (episode_count,)
            A legal action, or `MISS`.

        Returns
        -------
        state : dict of ndarray
            A new state in which `trial` or `step` has advanced, usually from `next_trial`.
        outcome : Outcome
        """

    @abstractmethod
    def done(self, state: State) -> Bools:
        """Return whether each episode has ended, shape (episode_count,)."""

    def hidden(self, world: World, state: State) -> Arrays:
        """Return variables that are recorded but not observed, shaped like those of `shown`."""
        return {}

    def compute_duration(self, observation: Observation, action: Ints) -> Floats:
        """Return each decision's duration under the rules, in seconds, shape (episode_count,).

        It does not depend on the response time. Only a task that `is_timed` needs it.
        """
        return np.zeros(len(action))

    # Information for players and models

    @property
    def reward_scale(self) -> tuple[float, float]:
        """The center and the width of the rewards, which scale priors and network inputs."""
        return 0.0, 1.0

    def compute_network_inputs(self, observation: Observation) -> Floats:
        """Return `observation` as numbers of order 1, shape (episode_count, input_count).

        The default concatenates the entries of `observation.shown` without scaling them.
        """
        no_inputs = np.empty((len(observation.trial), 0))
        return np.column_stack([no_inputs, *observation.shown.values()])

    def count_inputs_per_arm(self) -> int | None:
        """Return `inputs_per_arm`. Override this if the number depends on the settings."""
        return self.inputs_per_arm

    def find_replaced_arms(self, observation: Observation) -> Bools | None:
        """Return which arms are new, shape (episode_count, arm_count); None if none ever is."""
        return None

    @property
    def accepts_schedule(self) -> bool:
        """Whether a file of payoffs can replace `draw`. This requires the interface of `Arms`."""
        return False

    # Variants of another length

    def with_training_length(self, decision_count: int) -> Self:
        """Return the task with about `decision_count` decisions per episode, to train a network.

        Return `self` if the length affects the optimal policy.
        """
        return self

    def with_practice_length(self, trial_count: int) -> Self:
        """Return the task for a practice episode of about `trial_count` trials."""
        return self.with_training_length(trial_count)

    def with_trial_count(self, trial_count: int) -> Self:
        """Return the task with `trial_count` trials, or about as many decisions if it is timed."""
        if "trials" in type(self).model_fields:
            return self.with_overrides(trials=trial_count)
        return self.with_training_length(trial_count)

    def with_recorded_length(self, records: pd.DataFrame) -> Self:
        """Return the task with the length of the one episode in `records`."""
        return self

    # Functions of records, which have one row per decision

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        """Return the world of the one episode in `records`, so that another player can play it.

        Parameters
        ----------
        fallback_world : dict of ndarray, each of shape (1, ...)
            A newly drawn world, for any random variables that `records` leave undetermined.

        Returns
        -------
        dict of ndarray, each of shape (1, ...), or None if `records` are insufficient
        """
        return None

    def apply_recorded_design(self, records: pd.DataFrame, world: World) -> World:
        """Return `world`, in which each episode has the design of the one episode in `records`.

        The design is what was imposed on the player, such as forced trials and offers.
        """
        return world

    def find_forced_decisions(self, records: pd.DataFrame) -> Bools:
        """Return whether each decision had exactly one legal action, shape (row_count,).

        A forced decision teaches, but has no likelihood, no regret and no part in choice measures.
        """
        if self.legal(self.example_observation.shown) is None:
            return np.zeros(len(records), bool)
        return np.asarray(self.read_observation(records).legal.sum(axis=1) == 1)

    def compute_regrets(self, records: pd.DataFrame) -> Floats | None:
        """Return each action's regret, shape (row_count, action_count); None to use a solver.

        It is NaN where it is undefined, as for an illegal action and in a forced decision.
        """
        return None

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        """Return the task's behavioural measures, which summaries average per player.

        Parameters
        ----------
        records
            Rows in order of play. The additional column `run` numbers their episodes.

        Returns
        -------
        dict of ndarray, each of shape (row_count,)
            NaN in the rows to which a measure does not apply.
        """
        return {}

    # Derived from the rules; subclasses do not override these

    def observe(self, world: World, state: State) -> Observation:
        """Return the observation before the next decision."""
        return self._make_observation(state["trial"], state["step"], self.shown(world, state))

    def read_observation(self, records: pd.DataFrame) -> Observation:
        """Return the observation before each recorded decision, with rows in place of episodes."""
        shown = {
            name: read_recorded_entry(records, name, example)
            for name, example in self.example_observation.shown.items()
        }
        trial = records["trial"].to_numpy(np.int64)
        step = records["step"].to_numpy(np.int64)
        return self._make_observation(trial, step, shown)

    def read_outcome(self, records: pd.DataFrame) -> Outcome:
        """Return each recorded decision's outcome, omitting entries that `records` lack."""
        shown = {
            name: read_recorded_entry(records, name, example)
            for name, example in self.example_outcome.shown.items()
            if name in records or f"{name}_0" in records
        }
        action = records["action"].to_numpy(np.int64)
        reward = records["reward"].to_numpy(float)
        return Outcome(action, reward, shown)

    @property
    def example_observation(self) -> Observation:
        """The first observation of one episode, which gives the entries' names and shapes."""
        return _make_example_observation(self)

    @property
    def example_outcome(self) -> Outcome:
        """The first outcome of one episode, which gives the entries' names and shapes."""
        return _make_example_outcome(self)

    def _make_observation(self, trial: Ints, step: Ints, shown: Arrays) -> Observation:
        legal = self.legal(shown)
        if legal is None:
            legal = np.ones((len(trial), self.actions), bool)
        return Observation(trial, step, legal, shown)


@lru_cache(256)
def _make_example_observation(task: Task) -> Observation:
    world = task.draw(np.random.default_rng(0), 1)
    return task.observe(world, task.start(world))


@lru_cache(256)
def _make_example_outcome(task: Task) -> Outcome:
    world = task.draw(np.random.default_rng(0), 1)
    action = task.example_observation.legal.argmax(axis=1)
    _, outcome = task.step(world, task.start(world), action)
    return outcome


def list_numbered_columns(name: str, column_count: int) -> list[str]:
    """Return the record columns of an entry that has one value per arm or option."""
    return [f"{name}_{index}" for index in range(column_count)]


def read_recorded_entry(records: pd.DataFrame, name: str, example: NDArray[Any]) -> NDArray[Any]:
    """Return the entry `name`, with the dtype of `example`, shape (row_count, ...)."""
    columns = [name] if example.ndim == 1 else list_numbered_columns(name, example.shape[1])
    if missing_columns := [column for column in columns if column not in records]:
        raise YokedError(f"these records lack the task's columns {format_list(missing_columns)}")
    return records[columns].to_numpy(example.dtype).reshape(len(records), *example.shape[1:])


def read_optional_entry(records: pd.DataFrame, name: str, column_count: int) -> Floats:
    """Return a hidden entry, shape (row_count, column_count), with NaN where it is missing."""
    return records.reindex(columns=list_numbered_columns(name, column_count)).to_numpy(float)


def now(world: World, state: State, name: str) -> NDArray[Any]:
    """Index `world[name]`, shape (episode_count, trial_count, ...), at the current trials.

    Returns
    -------
    ndarray, shape (episode_count, ...)
    """
    return np.asarray(world[name][np.arange(len(state["trial"])), state["trial"]])


def next_trial(state: State, ends: Bools | bool = True) -> State:
    """Return the state after a decision. Each trial adds 1 to `task_time`.

    Parameters
    ----------
    ends : ndarray of bool, shape (episode_count,), or bool
        Whether the decision ends its trial. If not, `step` advances instead of `trial`. The
        default is for tasks with one decision per trial, and leaves `step` unchanged.
    """
    return {
        **state,
        "trial": state["trial"] + ends,
        "step": state["step"] if ends is True else np.where(ends, 0, state["step"] + 1),
        "task_time": state["task_time"] + ends,
    }


def make_initial_state(episode_count: int) -> State:
    """Return the entries that every state has, before the first decision."""
    zeros = np.zeros(episode_count, np.int64)
    return {"trial": zeros, "step": zeros, "task_time": np.zeros(episode_count)}


def select_episodes(arrays: Arrays, indices: slice | Ints) -> Arrays:
    return {name: values[indices] for name, values in arrays.items()}


def count_episodes(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))
