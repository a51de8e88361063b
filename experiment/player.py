"""The Player interface, which participants, networks, models and remote agents implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Arrays, Floats, Ints, Observation, Outcome, Task


class Player(ABC):
    """The base class of players, which play a batch of independent episodes.

    A subclass implements `act`, and its `__init__` need not call this one's. For each batch the
    loop calls `start`, then `act`, `get_record_columns` and `observe` once per decision, then
    `finish`. An episode that ends before the others stays in the batch: its last observation
    repeats, its actions become `MISS`, and nothing more is recorded. `yoked.check_player` tests a
    subclass.

    Attributes
    ----------
    task : Task
        The task of the current batch, set by `start`.
    random : RandomStreams
        The random numbers of the current batch, set by `start`. Use no other source, so that a
        seed reproduces the records. `len(random)` is `episode_count`.
    """

    player_type = "agent"
    """The player type, which is recorded in the column `kind`."""

    has_random_state = True
    """Whether the internal state is random, so that its choice probabilities on a recorded history
    must be averaged over several passes."""

    activity_entry: str | None = None
    """The entry of `get_record_columns` that a simulation saves as hidden activity, if any."""

    task: Task
    random: RandomStreams
    log_event: Callable[[Mapping[str, object]], None]
    """Writes a mapping with the key `event` to the journal. Only a live session sets it, before
    `start`."""

    def start(self, task: Task, random: RandomStreams) -> None:
        """Begin a batch of `len(random)` episodes.

        An override calls `super().start(task, random)` and resets all state of earlier batches.
        """
        self.task = task
        self.random = random

    @abstractmethod
    def act(self, observation: Observation) -> Ints:
        """Choose one action per episode.

        Returns
        -------
        ndarray of int, shape (episode_count,)
            An action that `observation.legal` allows, or `MISS`.
        """

    def observe(self, outcome: Outcome) -> None:  # noqa: B027
        """Learn from the outcome of `act`. A live session has already saved the decision."""

    def replay_decision(self, observation: Observation, outcome: Outcome) -> None:
        """Update the state with a decision from before a session was resumed."""
        self.act(observation)
        self.observe(outcome)

    def finish(self) -> None:  # noqa: B027
        """End the batch."""

    def close(self) -> None:  # noqa: B027
        """Release resources such as a socket. Called after the last batch, and after an error."""

    def get_record_columns(self) -> Arrays:
        """Return additional values to record with the latest decision, such as `response_time`.

        Returns
        -------
        dict of ndarray, each of shape (episode_count,) or (episode_count, column_count)
            A name that the task also records gets the prefix `player_`.
        """
        return {}

    def get_individual(self, player_index: int) -> str | None:
        """Return the `individual` label of a player, such as the network behind several players.

        `player_index` counts the players of a run from 0. None makes the label the player's id.
        """
        return None


class Agent(Player):
    """A player with explicit choice probabilities, which `yoked.shadow` can read.

    A subclass implements `policy` instead of `act`.
    """

    @abstractmethod
    def policy(self, observation: Observation) -> Floats:
        """Return the weights of the actions. Called once per decision.

        Returns
        -------
        ndarray, shape (episode_count, action_count)
            Proportional to the choice probabilities, and 0 for illegal actions.
        """

    def act(self, observation: Observation) -> Ints:
        return self.random.choose(self.policy(observation))
