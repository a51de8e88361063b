"""The task loop, which all players and tasks share."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from yoked.core.errors import YokedError
from yoked.data.schema import MISS
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import (
    Arrays,
    Bools,
    Ints,
    Observation,
    Outcome,
    Task,
    World,
    count_episodes,
    list_numbered_columns,
)

RecordCallback = Callable[[Arrays, Bools], None]
"""Receives the columns of one decision per episode, and whether each episode was running."""


class EpisodeBatch:
    """Episodes in progress. One that has ended keeps the state before its last decision."""

    def __init__(self, task: Task, world: World) -> None:
        self.task = task
        self.world = world
        self.state = task.start(world)
        self.is_running = np.ones(count_episodes(world), bool)
        self.running_count = len(self.is_running)

    def observe(self) -> Observation:
        return self.task.observe(self.world, self.state)

    def step(self, action: Ints) -> Outcome:
        """Apply `action`, shape (episode_count,), without validating it."""
        state, outcome = self.task.step(self.world, self.state, action)
        self.is_running = self.is_running & ~self.task.done(state)
        self.running_count = int(np.count_nonzero(self.is_running))
        if self.running_count < len(self.is_running):
            # Transposing puts the episode axis last, where the mask broadcasts.
            state = {
                name: np.where(self.is_running, values.T, self.state[name].T).T
                for name, values in state.items()
            }
        self.state = state
        return outcome

    def decide(
        self,
        observation: Observation,
        action: Ints,
        player_columns: Arrays,
        record_decision: RecordCallback,
    ) -> Outcome:
        """Validate and apply a player's `action`, and return its outcome once it is recorded."""
        state = self.state
        is_running = self.is_running
        outcome = self.step(_validate_action(action, observation, is_running))
        columns = {
            "trial": state["trial"],
            "step": state["step"],
            "action": outcome.action,
            "missed": outcome.action == MISS,
            "reward": outcome.reward,
            "task_time": state["task_time"],
            **observation.shown,
            **outcome.shown,
            **self.task.hidden(self.world, state),
        }
        for name, values in player_columns.items():
            # A player's column, such as a network's `value`, never replaces one of the task.
            columns[f"player_{name}" if name in columns else name] = values
        record_decision(columns, is_running)
        return outcome

    def replay_actions(self, actions: Iterable[int]) -> Iterator[tuple[Observation, Outcome]]:
        """Apply the saved `actions` of a batch of one episode, without recording them again."""
        for action in actions:
            yield self.observe(), self.step(np.array([action]))


def play_episodes(
    task: Task,
    world: World,
    player: Player,
    random: RandomStreams,
    record_decision: RecordCallback,
    earlier_actions: Iterable[int] = (),
) -> None:
    """Play a batch until all its episodes have ended.

    Parameters
    ----------
    record_decision
        Called after each decision, before `player` observes the outcome.
    earlier_actions
        The saved actions of a resumed episode, which are replayed first and not recorded again.
        The batch must then have one episode.
    """
    batch = EpisodeBatch(task, world)
    player.start(task, random)
    for observation, outcome in batch.replay_actions(earlier_actions):
        player.replay_decision(observation, outcome)
    while batch.running_count:
        observation = batch.observe()
        action = player.act(observation)
        player_columns = player.get_record_columns()
        player.observe(batch.decide(observation, action, player_columns, record_decision))
    player.finish()


def _validate_action(action: Ints, observation: Observation, is_running: Bools) -> Ints:
    """Return `action` with `MISS` in the episodes that have ended, or raise if it is invalid."""
    action = np.asarray(action)
    episode_count, action_count = observation.legal.shape
    if action.shape != (episode_count,) or action.dtype.kind != "i":
        raise YokedError(
            f"a player's act must return one integer per episode, shape ({episode_count},), "
            f"not {action.tolist()!r:.60}"
        )
    flat_indices = np.arange(0, episode_count * action_count, action_count) + action
    is_in_range = (action >= 0) & (action < action_count)
    is_legal = is_in_range & observation.legal.take(flat_indices, mode="clip")
    is_invalid = is_running & (action != MISS) & ~is_legal
    if np.count_nonzero(is_invalid):
        index = is_invalid.argmax()
        raise YokedError(
            f"the player chose action {action[index]}, which is not legal in trial "
            f"{observation.trial[index]}, step {observation.step[index]}"
        )
    return np.where(is_running, action, MISS)


def flatten_columns(columns: Arrays) -> Arrays:
    """Split each two-dimensional entry `x` into the columns `x_0`, `x_1` and so on."""
    flat_columns: Arrays = {}
    for name, values in columns.items():
        if values.ndim == 1:
            flat_columns[name] = values
        else:
            column_names = list_numbered_columns(name, values.shape[1])
            flat_columns.update(zip(column_names, values.T, strict=True))
    return flat_columns
