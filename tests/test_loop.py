"""The loop, on a task with several decisions per trial and episodes of unequal length."""

from typing import ClassVar

import numpy as np
import pytest

import yoked
from yoked.agents.heuristics import RandomPlayer
from yoked.experiment.randomness import RandomStreams, draw_episodes
from yoked.experiment.simulation import play_batch
from yoked.experiment.task import Outcome, Task

KEEP = 0
REROLL = 1


class Dice(Task):
    """Two trials of keeping or rerolling a die, with at most three rolls each."""

    name: ClassVar[str] = "dice"
    actions: ClassVar[int] = 2

    def draw(self, rng, episodes):
        return {"rolls": rng.integers(1, 7, (episodes, 2, 3))}

    def shown(self, world, state):
        face = world["rolls"][np.arange(len(state["step"])), state["trial"], state["step"]]
        return {"face": face, "roll_index": state["step"]}

    def legal(self, shown):
        return np.column_stack([shown["face"] > 0, shown["roll_index"] < 2])

    def step(self, world, state, action):
        is_reroll = action == REROLL
        reward = np.where(action == KEEP, self.observe(world, state).shown["face"], 0.0)
        next_state = {
            **state,
            "trial": state["trial"] + ~is_reroll,
            "step": np.where(is_reroll, state["step"] + 1, 0),
        }
        return next_state, Outcome(action, reward, {})

    def done(self, state):
        return state["trial"] == 2


def play_dice(player, episodes):
    world = draw_episodes(Dice(), 0, episodes)
    return play_batch(Dice(), world, player, RandomStreams(0, episodes))


def test_ragged_batch_equals_its_episodes_played_individually():
    batch = play_dice(RandomPlayer(), range(40))
    episodes = [play_dice(RandomPlayer(), range(index, index + 1)) for index in range(40)]
    assert len({len(episode["step"]) for episode in episodes}) > 2
    for column in ("trial", "step", "action", "reward", "face"):
        expected = [value for episode in episodes for value in episode[column]]
        assert batch[column].tolist() == expected


@pytest.mark.parametrize("action", [[REROLL], [2], [-2], [0.0], [KEEP, KEEP]])
def test_invalid_action_is_rejected(action):
    class ConstantPlayer(yoked.Player):
        def act(self, observation):
            return np.array(action)

    with pytest.raises(yoked.YokedError, match=r"not legal|one integer"):
        play_dice(ConstantPlayer(), range(1))
