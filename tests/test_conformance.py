"""The conformance checks accept the built-in tasks, and name each violation."""

import numpy as np
import pytest

import yoked
from yoked.experiment.tasks import get_task_type
from yoked.experiment.tasks.restless import Restless
from yoked.modeling.models.terms.bandit import Habit

from helpers import TASK_NAMES


class UnseededDraw(Restless):
    def draw(self, rng, episodes):
        return super().draw(np.random.default_rng(), episodes)


class DuplicateColumn(Restless):
    def shown(self, world, state):
        return {"reward": state["trial"]}


class NoLegalAction(Restless):
    def legal(self, shown):
        return np.zeros((1, self.arms), bool)


class RandomStep(Restless):
    def round_payoffs(self, payoffs):
        return payoffs + np.random.default_rng().random()


class InfiniteReward(Restless):
    def round_payoffs(self, payoffs):
        return np.full_like(payoffs, np.inf)


class StateMutation(Restless):
    def step(self, world, state, action):
        state["task_time"] += 1
        return super().step(world, state, action)


class WorldMutation(Restless):
    def step(self, world, state, action):
        world["payoffs"][:, 0] = 0
        return super().step(world, state, action)


class StalledState(Restless):
    def step(self, world, state, action):
        _, outcome = super().step(world, state, action)
        return state, outcome


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task_name", TASK_NAMES)
def test_built_in_task_and_network_player_pass(task_name):
    task = get_task_type(task_name).parse({"games": 16} if task_name == "horizon" else {})
    yoked.check_task(task)
    yoked.check_player("rnn", task)


@pytest.mark.parametrize(
    ("task_type", "message"),
    [
        (UnseededDraw, "'payoffs' differs between two calls of draw"),
        (DuplicateColumn, "already have the columns reward"),
        (NoLegalAction, "legal allows no action in episode 0"),
        (RandomStep, "step is random"),
        (InfiniteReward, "one finite reward per episode"),
        (StateMutation, "step modifies state entry 'task_time'"),
        (WorldMutation, "modify world entry 'payoffs'"),
        (StalledState, "increased neither"),
    ],
)
def test_check_task_names_the_violation(task_type, message):
    with pytest.raises(yoked.YokedError, match=message):
        yoked.check_task(task_type)


def test_check_player_detects_dependence_on_the_batch_size():
    class BatchSizePlayer(yoked.Player):
        def act(self, observation):
            return np.full(len(observation.trial), len(observation.trial))

    message = "episode 2: column 'action' differs between batch_size=1 and batch_size=3"
    with pytest.raises(yoked.YokedError, match=message):
        yoked.check_player(BatchSizePlayer())


def test_check_player_detects_an_unseeded_generator():
    class UnseededPlayer(yoked.Player):
        def act(self, observation):
            return np.random.default_rng().integers(4, size=len(observation.trial))

    with pytest.raises(yoked.YokedError, match="differs between two runs with seed=0"):
        yoked.check_player(UnseededPlayer())


def test_check_term_detects_a_feature_of_the_wrong_shape():
    @yoked.register_term("broken")
    class WrongShapeTerm(yoked.Term):
        def features(self, observation):
            return {"broken": np.zeros(7)}

    with pytest.raises(yoked.YokedError, match=r"kalman\+broken fails its check"):
        yoked.check_term("kalman+broken")


def test_check_term_detects_a_stan_function_that_differs_from_numpy(monkeypatch):
    original_update = Habit.update

    def update_with_decay(self, chosen, reward):
        original_update(self, chosen, reward)
        self.memory = 0.9 * self.memory

    monkeypatch.setattr(Habit, "update", update_with_decay)
    with pytest.raises(yoked.YokedError, match="between Stan and NumPy"):
        yoked.check_term("kalman+DP")
