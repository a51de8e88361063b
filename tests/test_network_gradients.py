"""The trainer's gradients, against a step-by-step network that autograd differentiates."""

from itertools import islice, product

import numpy as np
import pytest
import torch

from yoked.agents.networks.losses import compute_losses
from yoked.agents.networks.optimizers import Optimizer
from yoked.agents.networks.recipes import Recipe
from yoked.agents.networks.trainer import Trainer
from yoked.experiment.tasks.restless import Restless

ARM_COUNT = 4
BATCH_SIZE = 3
NETWORK_COUNT = 2
TRIAL_COUNT = 12
UNIT_COUNT = 5


def compute_reference_outputs(recipe, cell, heads, actions, rewards, noise):
    """Return the logits and the value at each trial of one episode of one network."""
    hidden = torch.zeros(UNIT_COUNT)
    memory = torch.zeros(UNIT_COUNT)
    inputs = torch.zeros(1 + ARM_COUNT)
    outputs = []
    for action, reward, step_noise in zip(actions, rewards, noise, strict=True):
        preactivation = cell[0] + torch.cat([inputs, hidden]) @ cell[1:]
        if recipe.cell == "lstm":
            candidate, input_gate, forget_gate, output_gate = preactivation.chunk(4)
            memory = forget_gate.sigmoid() * memory + input_gate.sigmoid() * candidate.tanh()
            noiseless_hidden = output_gate.sigmoid() * memory.tanh()
            weber_noise = step_noise * (noiseless_hidden - hidden).abs()
            hidden = noiseless_hidden + weber_noise.detach()
        else:
            weber_noise = step_noise * (preactivation.tanh() - hidden).abs()
            hidden = (preactivation + weber_noise.detach()).tanh()
        outputs.append(hidden @ heads)
        inputs = torch.cat([reward[None], torch.eye(ARM_COUNT)[action]])
    return outputs


def compute_reference_loss(recipe, outputs, actions, rewards):
    loss = 0
    for trial, output in enumerate(outputs):
        discounted_return = sum(
            recipe.discount**lag * reward for lag, reward in enumerate(rewards[trial:])
        )
        policy = torch.distributions.Categorical(logits=output[:ARM_COUNT])
        advantage = discounted_return
        if recipe.loss == "a2c":
            value = output[ARM_COUNT]
            loss = loss + 0.5 * 0.5 * (discounted_return - value) ** 2
            advantage = discounted_return - value.detach()
        loss = loss - policy.log_prob(actions[trial]) * advantage
        loss = loss - recipe.entropy * policy.entropy()
    return loss


def make_generators():
    return [torch.Generator().manual_seed(seed) for seed in (5, 6)]


@pytest.mark.parametrize("cell_name", ["lstm", "rnn"])
@pytest.mark.parametrize("weber_fraction", [0, 0.5])
@pytest.mark.parametrize(("loss_name", "entropy_weight"), [("a2c", 0), ("reinforce", 0.05)])
def test_gradients_match_autograd(cell_name, weber_fraction, loss_name, entropy_weight):
    recipe = Recipe(
        cell=cell_name,
        noise=weber_fraction,
        loss=loss_name,
        entropy=entropy_weight,
        units=UNIT_COUNT,
        batch=BATCH_SIZE,
        training_trials=TRIAL_COUNT,
    )
    trainer = Trainer(Restless(), recipe, [1, 2], "cpu")
    cell = trainer.networks.cell
    heads = trainer.networks.heads
    world = trainer.task.draw(np.random.default_rng(0), NETWORK_COUNT * BATCH_SIZE)
    rollout, _ = trainer.collect_rollout(world, make_generators())
    losses = compute_losses(rollout, heads, recipe, update_index=0)
    actual_gradients = torch.autograd.grad(losses.sum(), [cell, heads])

    noise = torch.zeros(TRIAL_COUNT, NETWORK_COUNT, BATCH_SIZE, UNIT_COUNT)
    if weber_fraction:
        steps = islice(trainer.iterate_noise(make_generators()), TRIAL_COUNT)
        noise = torch.stack([step.unit_noise for step in steps])
    total_loss = 0
    for network, episode in product(range(NETWORK_COUNT), range(BATCH_SIZE)):
        actions = rollout.action[:, network, episode]
        rewards = rollout.reward[:, network, episode]
        outputs = compute_reference_outputs(
            recipe, cell[network], heads[network], actions, rewards, noise[:, network, episode]
        )
        total_loss = total_loss + compute_reference_loss(recipe, outputs, actions, rewards)
    expected_gradients = torch.autograd.grad(total_loss / BATCH_SIZE, [cell, heads])

    for actual, expected in zip(actual_gradients, expected_gradients, strict=True):
        torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)


def test_rmsprop_starts_its_accumulator_at_one():
    weights = torch.zeros(1, 1, 1)
    optimizer = Optimizer(Recipe(), {"weights": weights})
    optimizer.apply_gradients([torch.full((1, 1, 1), 2.0)], update_index=0, decision_count=300)
    assert weights.item() == pytest.approx(-1e-4 * 2 / (0.9 + 0.1 * 4) ** 0.5)


def test_adam_matches_torch_at_the_same_learning_rates():
    recipe = Recipe(optimizer="adam", learning_rate=0.01, updates=20)
    weights = torch.ones(1, 2, 2)
    optimizer = Optimizer(recipe, {"weights": weights})
    reference_weights = torch.ones(1, 2, 2, requires_grad=True)
    reference_optimizer = torch.optim.Adam([reference_weights], betas=(0.9, 0.99))
    gradients = torch.randn(20, 1, 2, 2, generator=torch.manual_seed(0))
    for update_index, gradient in enumerate(gradients):
        optimizer.apply_gradients([gradient], update_index, decision_count=1)
        reference_weights.grad = gradient
        reference_optimizer.param_groups[0]["lr"] = optimizer.compute_learning_rate(update_index)
        reference_optimizer.step()
    torch.testing.assert_close(weights, reference_weights.detach())
