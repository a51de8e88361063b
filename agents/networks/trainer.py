"""The training loop, for any task and for a batch of independent networks."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from yoked.agents.networks.curriculum import make_training_task
from yoked.agents.networks.losses import Rollout, compute_losses
from yoked.agents.networks.network import Networks, RolloutState
from yoked.agents.networks.optimizers import Optimizer
from yoked.agents.networks.profiles import find_control_variate_function
from yoked.agents.networks.recipes import Recipe
from yoked.agents.networks.symmetry import make_weight_ties
from yoked.core.errors import YokedError
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.randomness import TRAINING_STREAM, make_generator
from yoked.experiment.task import Bools, Floats, Ints, Task, World, select_episodes

_EPISODES_PER_ROUND = 250
_NOISE_BLOCK_STEP_COUNT = 50


class StepNoise(NamedTuple):
    """The random draws of one decision."""

    unit_noise: Tensor | None
    """Shape (network_count, episode_count, unit_count); None for a network without noise."""
    gumbel_noise: Floats
    """Shape (network_count * episode_count, action_count). It turns an argmax into sampling."""


class _Trajectory(NamedTuple):
    """Each shape starts with (step_count, network_count * episode_count)."""

    is_legal: Bools
    action: Ints
    reward: Floats
    is_running: Bools
    task_time: Floats


class Trainer:
    """Trains one network per seed, in rounds of updates.

    A round's random numbers depend only on the seed and on `update_count`, so that training can
    resume after any round.
    """

    def __init__(self, task: Task, recipe: Recipe, seeds: Sequence[int], device: str) -> None:
        self.task = make_training_task(task, recipe)
        self.recipe = recipe
        self.seeds = seeds
        self.update_count = 0
        self._compute_control_variates = (
            find_control_variate_function(task) if recipe.remove_luck else None
        )

        rngs = [make_generator(seed, TRAINING_STREAM) for seed in seeds]
        initial_networks = Networks.initialize_weights(recipe, task, rngs)
        weights = {"cell": initial_networks.cell, "heads": initial_networks.heads}
        self._weight_ties = make_weight_ties(recipe, task) if recipe.symmetric else {}
        for name, ties in self._weight_ties.items():
            weights[name] = ties.tie_weights(weights[name])
        weights = {name: tensor.to(device).requires_grad_() for name, tensor in weights.items()}
        self.networks = Networks(recipe, weights["cell"], weights["heads"])
        self.optimizer = Optimizer(recipe, weights)

    def train_round(self) -> Floats:
        """Run one round, and return its mean reward per episode, shape (network_count,)."""
        batch_size = self.recipe.batch
        remaining_count = self.recipe.updates - self.update_count
        update_count = min(math.ceil(_EPISODES_PER_ROUND / batch_size), remaining_count)
        rngs = [make_generator(seed, TRAINING_STREAM, self.update_count) for seed in self.seeds]
        worlds = [self.task.draw(rng, update_count * batch_size) for rng in rngs]
        all_worlds = {name: np.concatenate([world[name] for world in worlds]) for name in worlds[0]}
        generators = [torch.Generator().manual_seed(int(rng.integers(2**63))) for rng in rngs]

        shape = (len(self.seeds), update_count, batch_size)
        episode_indices = np.arange(math.prod(shape)).reshape(shape)
        mean_rewards = []
        for update_index in range(update_count):
            world = select_episodes(all_worlds, episode_indices[:, update_index].ravel())
            rollout, mean_reward = self.collect_rollout(world, generators)
            self._update_weights(rollout)
            mean_rewards.append(mean_reward)
        return np.asarray(np.mean(mean_rewards, axis=0))

    def _update_weights(self, rollout: Rollout) -> None:
        losses = compute_losses(rollout, self.networks.heads, self.recipe, self.update_count)
        for seed, is_finite in zip(self.seeds, losses.isfinite().tolist(), strict=True):
            if not is_finite:
                raise YokedError(
                    f"the loss of the network with seed {seed} is no longer finite at update "
                    f"{self.update_count}; lower learning_rate, or set clip"
                )
        weights = self.optimizer.weights
        gradients = list(torch.autograd.grad(losses.sum(), list(weights.values())))
        if self._weight_ties:
            gradients = [
                self._weight_ties[name].sum_gradients(gradient)
                for name, gradient in zip(weights, gradients, strict=True)
            ]
        self.optimizer.apply_gradients(gradients, self.update_count, len(rollout.action))
        self.update_count += 1

    def collect_rollout(
        self, world: World, generators: Sequence[torch.Generator]
    ) -> tuple[Rollout, Floats]:
        """Play one batch of episodes per network.

        Parameters
        ----------
        world
            The worlds of ``network_count * recipe.batch`` episodes, grouped by network.
        generators
            The source of each network's noise.

        Returns
        -------
        rollout : Rollout
        mean_rewards : ndarray, shape (network_count,)
            The mean reward per episode, in the task's units.
        """
        rollout_state = RolloutState(self.networks, self.task, self.recipe.batch, is_recording=True)
        trajectory = self._play_episodes(rollout_state, world, generators)
        episode_rewards = (trajectory.reward * trajectory.is_running).sum(axis=0)
        mean_rewards = episode_rewards.reshape(len(self.networks), self.recipe.batch).mean(axis=1)

        center, width = self.task.reward_scale
        rewards = (trajectory.reward - center) / width * trajectory.is_running
        discounts = self.recipe.discount ** np.diff(trajectory.task_time, axis=0)
        control_variates = None
        if self._compute_control_variates is not None:
            first_observation = self.task.observe(world, self.task.start(world))
            variates = self._compute_control_variates(
                self.task, first_observation, trajectory.action, trajectory.reward
            )
            control_variates = self._to_tensor(variates.astype(np.float32))
        rollout = Rollout(
            hidden=rollout_state.cell.get_hidden_history(self.networks.cell),
            is_legal=self._to_tensor(trajectory.is_legal),
            action=self._to_tensor(trajectory.action),
            is_running=self._to_tensor(trajectory.is_running),
            reward=self._to_tensor(rewards.astype(np.float32)),
            discount=self._to_tensor(discounts.astype(np.float32)),
            control_variates=control_variates,
        )
        return rollout, mean_rewards

    def _play_episodes(
        self, rollout_state: RolloutState, world: World, generators: Sequence[torch.Generator]
    ) -> _Trajectory:
        episodes = EpisodeBatch(self.task, world)
        noise_stream = self.iterate_noise(generators)
        steps = []
        with torch.inference_mode():
            while episodes.running_count:
                unit_noise, gumbel_noise = next(noise_stream)
                is_running = episodes.is_running
                task_time = episodes.state["task_time"]
                observation = episodes.observe()
                scores = rollout_state.forward(observation, unit_noise)[:, :-1] + gumbel_noise
                action = np.where(observation.legal, scores, -np.inf).argmax(axis=1)
                outcome = episodes.step(action)
                rollout_state.set_previous_outcome(outcome)
                steps.append((observation.legal, action, outcome.reward, is_running, task_time))
        return _Trajectory._make(np.array(column) for column in zip(*steps, strict=True))

    def iterate_noise(self, generators: Sequence[torch.Generator]) -> Iterator[StepNoise]:
        """Yield the noise of successive decisions, each network's from its own generator."""
        block_shape = (_NOISE_BLOCK_STEP_COUNT, self.recipe.batch)
        while True:
            uniform_draws = [
                torch.rand(*block_shape, self.task.actions, generator=generator)
                for generator in generators
            ]
            gumbel_noise = -np.log(-np.log(torch.cat(uniform_draws, 1).numpy() + 1e-30))
            unit_noise: Sequence[Tensor | None] = [None] * _NOISE_BLOCK_STEP_COUNT
            if self.recipe.noise:
                normal_draws = [
                    torch.randn(*block_shape, self.recipe.units, generator=generator)
                    for generator in generators
                ]
                noise_block = torch.stack(normal_draws, 1).to(self.networks.cell.device)
                unit_noise = noise_block.mul_(self.recipe.noise).unbind()
            # Seeded results depend on each block being used from its end.
            yield from map(StepNoise, unit_noise[::-1], gumbel_noise[::-1], strict=True)

    def _to_tensor(self, array: NDArray[Any]) -> Tensor:
        """Move `array` to the device, and split its axis 1 into networks and episodes."""
        batch_shape = (len(self.networks), self.recipe.batch)
        tensor: Tensor = torch.from_numpy(array).unflatten(1, batch_shape)
        return tensor.to(self.networks.cell.device)
