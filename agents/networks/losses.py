"""The losses of REINFORCE and A2C, with generalised advantage estimation."""

from typing import NamedTuple

import torch
from torch import Tensor

from yoked.agents.networks.recipes import Recipe

_VALUE_LOSS_WEIGHT = 0.25
_ILLEGAL_LOGIT = -1e9
_NEGLIGIBLE_WEIGHT = 1e-9


class Rollout(NamedTuple):
    """A batch of episodes. Each shape starts with (step_count, network_count, episode_count)."""

    hidden: Tensor
    """The last axis is the unit. It is differentiable in the cell's weights."""
    is_legal: Tensor
    """The last axis is the action."""
    action: Tensor
    is_running: Tensor
    reward: Tensor
    """Standardised, and 0 after the end of an episode."""
    discount: Tensor
    """From each step to the next, so there is one step fewer."""
    control_variates: Tensor | None
    """The last axis is the variate."""


def compute_losses(rollout: Rollout, heads: Tensor, recipe: Recipe, update_index: int) -> Tensor:
    """Return the loss, summed over decisions and averaged over episodes, shape (network_count,).

    Parameters
    ----------
    heads : Tensor, shape (network_count, unit_count, action_count + 1)
    """
    # The output axis comes first, because torch is slow to reduce a short last axis.
    outputs = torch.einsum("tnbu,nuo->otnb", rollout.hidden, heads).contiguous()
    logits = outputs[:-1].masked_fill(~rollout.is_legal.movedim(3, 0), _ILLEGAL_LOGIT)
    log_policy = logits.log_softmax(0)
    # REINFORCE is A2C with a value of 0.
    baseline_weight = 1.0 if recipe.loss == "a2c" else 0.0
    values = outputs[-1] * rollout.is_running * baseline_weight
    advantages = _compute_advantages(rollout, values.detach(), recipe)
    returns = advantages + values.detach()

    policy_losses = -log_policy.gather(0, rollout.action[None])[0] * advantages
    losses = policy_losses + _VALUE_LOSS_WEIGHT * (returns - values).square()
    entropy_weight = _compute_entropy_weight(recipe, update_index)
    if entropy_weight:
        negative_entropies = (log_policy.exp() * log_policy).sum(0)
        losses = losses + entropy_weight * negative_entropies
    return (losses * rollout.is_running).sum(0).mean(1)


def _compute_advantages(rollout: Rollout, values: Tensor, recipe: Recipe) -> Tensor:
    """Return advantages in the shape of `values`; with gae=1, they are returns minus values."""
    td_errors = rollout.reward - values
    td_errors[:-1] += rollout.discount * values[1:]
    if rollout.control_variates is not None:
        td_errors[:-1] = _regress_out_variates(td_errors[:-1], rollout.control_variates[:-1])
    if recipe.endless:
        # A network that cannot observe the time cannot predict the end, so the last step is masked.
        td_errors[:-1] *= rollout.is_running[1:]
        td_errors[-1] = 0
    return _accumulate_errors(td_errors, recipe.gae * rollout.discount)


def _regress_out_variates(td_errors: Tensor, variates: Tensor) -> Tensor:
    """Return the residuals of a least-squares regression of each network's errors."""
    gram_matrices = torch.einsum("tnbi,tnbj->nij", variates, variates)
    moments = torch.einsum("tnbi,tnb->ni", variates, td_errors)
    coefficients = torch.linalg.solve(gram_matrices, moments)
    return td_errors - torch.einsum("tnbi,ni->tnb", variates, coefficients)


def _accumulate_errors(errors: Tensor, weights: Tensor) -> Tensor:
    """Compute ``errors[t] += weights[t] * errors[t + 1]`` from the last step back, in place."""
    # Doubling the span takes log(step_count) operations, where a loop would take one per step.
    span = 1
    while span < len(errors) and weights.max() > _NEGLIGIBLE_WEIGHT:
        errors[:-span] += weights * errors[span:]
        weights = weights[:-span] * weights[span:]
        span *= 2
    return errors


def _compute_entropy_weight(recipe: Recipe, update_index: int) -> float:
    if recipe.final_entropy is None:
        return recipe.entropy
    return recipe.entropy + (recipe.final_entropy - recipe.entropy) * update_index / recipe.updates
