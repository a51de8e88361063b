"""Tasks as Gymnasium environments, and policies as players."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import yoked
import yoked.gym
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.simulation import play_batch

from helpers import TASK_NAMES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task_name", TASK_NAMES)
def test_environment_passes_the_gymnasium_checker(task_name):
    check_env(gymnasium.make(f"yoked/{task_name.title()}-v0").unwrapped)


@pytest.mark.parametrize("task_name", ["restless", "beads", "sampling"])
def test_policy_gets_the_same_rewards_in_gymnasium_and_as_a_player(task_name):
    environment = gymnasium.make(f"yoked/{task_name.title()}-v0", trials=20)

    def choose_action(vector):
        return int(1000 * np.abs(vector).sum()) % environment.action_space.n

    vector, _ = environment.reset(seed=4)
    expected_rewards = []
    is_terminated = False
    while not is_terminated:
        vector, reward, is_terminated, _, _ = environment.step(choose_action(vector))
        expected_rewards.append(reward)

    task = environment.unwrapped.task
    world = task.draw(np.random.default_rng(4), 1)
    columns = play_batch(task, world, yoked.PolicyPlayer(choose_action), RandomStreams(0, range(1)))
    assert columns["reward"].tolist() == expected_rewards
