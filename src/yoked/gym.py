"""Every task as a Gymnasium environment, and any Gymnasium-style policy as a Player.

Importing this module registers one environment per task, such as `yoked/Restless-v0`.
"""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.schema import MISS
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Ints, Observation, Outcome, Task
from yoked.experiment.tasks import TASKS, get_task_type

type Vector = NDArray[np.float32]
_OBSERVATION_BOUND = 1e9


def _encode_observation(
    task: Task, observation: Observation, previous_outcome: Outcome | None
) -> Vector:
    """Concatenate the scaled previous reward, the one-hot previous action and the network inputs.

    Returns
    -------
    ndarray, shape (episode_count, 1 + action_count + input_count)
    """
    feedback = np.zeros((len(observation.trial), 1 + task.actions))
    if previous_outcome is not None:
        center, width = task.reward_scale
        is_answered = previous_outcome.action != MISS
        feedback[:, 0] = is_answered * (previous_outcome.reward - center) / width
        feedback[:, 1:] = previous_outcome.action[:, None] == np.arange(task.actions)
    return np.hstack([feedback, task.compute_network_inputs(observation)]).astype(np.float32)


class TaskEnv(gymnasium.Env[Vector, np.int64]):
    """One episode at a time. An action that `info["action_mask"]` excludes counts as a miss.

    Parameters
    ----------
    task
        The name of the task.
    **settings
        The settings of the task.
    """

    def __init__(self, task: str, render_mode: None = None, **settings: Any) -> None:
        self.task = get_task_type(task).parse(settings)
        shape = _encode_observation(self.task, self.task.example_observation, None).shape[1:]
        self.observation_space = gymnasium.spaces.Box(
            -_OBSERVATION_BOUND, _OBSERVATION_BOUND, shape
        )
        self.action_space = gymnasium.spaces.Discrete(self.task.actions)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = EpisodeBatch(self.task, self.task.draw(self.np_random, 1))
        return self._observe_episode(None)

    def step(self, action: np.int64) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if not self._episode.running_count:
            raise YokedError("this episode has ended; call reset before step")
        if not 0 <= action < self.task.actions:
            raise YokedError(
                f"`action` must be from 0 to {self.task.actions - 1}, not {action}",
                parameter="action",
            )
        legal_action = action if self._is_legal[action] else MISS
        outcome = self._episode.step(np.array([legal_action], np.int64))
        vector, info = self._observe_episode(outcome)
        is_terminated = not self._episode.running_count
        return vector, outcome.reward.item(), is_terminated, False, info

    def _observe_episode(self, previous_outcome: Outcome | None) -> tuple[Vector, dict[str, Any]]:
        observation = self._episode.observe()
        self._is_legal = observation.legal[0]
        entries = {"trial": observation.trial, "step": observation.step, **observation.shown}
        info = {name: values[0].tolist() for name, values in entries.items()}
        info["action_mask"] = self._is_legal.astype(np.int8)
        return _encode_observation(self.task, observation, previous_outcome)[0], info


class PolicyPlayer(Player):
    """Plays a policy that takes the observation vectors of `TaskEnv`.

    Parameters
    ----------
    policy
        Either `policy(vector)` or `policy.predict(vector)[0]` returns the action. A stateful policy
        needs a `reset` method; each episode then uses a separate copy of it.
    """

    player_type = "policy"

    def __init__(self, policy: Any) -> None:
        self._policy = policy

    def start(self, task: Task, random: RandomStreams) -> None:
        super().start(task, random)
        self._previous_outcome: Outcome | None = None
        self._episode_policies = [self._make_episode_policy() for _ in range(len(random))]

    def _make_episode_policy(self) -> Any:
        if not hasattr(self._policy, "reset"):
            return self._policy
        policy = copy.deepcopy(self._policy)
        policy.reset()
        return policy

    def act(self, observation: Observation) -> Ints:
        vectors = _encode_observation(self.task, observation, self._previous_outcome)
        pairs = zip(self._episode_policies, vectors, strict=True)
        action = np.array([_query_policy(policy, vector) for policy, vector in pairs])
        is_chosen = action[:, None] == np.arange(self.task.actions)
        is_masked = (is_chosen & ~observation.legal).any(axis=1)
        return np.where(is_masked, MISS, action)

    def observe(self, outcome: Outcome) -> None:
        self._previous_outcome = outcome


def _query_policy(policy: Any, vector: Vector) -> int:
    if hasattr(policy, "predict"):
        return int(policy.predict(vector)[0])
    return int(policy(vector))


def register_environments() -> None:
    """Register an environment for each task that lacks one. Call it again after `register_task`."""
    for task_name in TASKS.load_items():
        environment_id = f"yoked/{task_name.title().replace('_', '')}-v0"
        if environment_id not in gymnasium.registry:
            gymnasium.register(environment_id, "yoked.gym:TaskEnv", kwargs={"task": task_name})


register_environments()
