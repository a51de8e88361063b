"""Optimizers that update each network of a batch as if it were trained alone."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from yoked.agents.networks.recipes import Recipe

_WARMUP_FRACTION = 0.1


class Optimizer:
    """RMSProp or Adam. torch has neither TensorFlow's RMSProp nor clipping per network.

    Parameters
    ----------
    weights
        Tensors of shape (network_count, row_count, column_count) by name, updated in place.

    Attributes
    ----------
    state
        The moving averages of each gradient and of its square, as `NAME.mean` and `NAME.square`.
    """

    def __init__(self, recipe: Recipe, weights: dict[str, Tensor]) -> None:
        self.recipe = recipe
        self.weights = weights
        initial_mean_square = 1.0 if recipe.optimizer == "rmsprop" else 0.0
        self.state: dict[str, Tensor] = {}
        for name, tensor in weights.items():
            self.state[f"{name}.mean"] = torch.zeros_like(tensor)
            self.state[f"{name}.square"] = torch.full_like(tensor, initial_mean_square)

    @torch.no_grad()
    def apply_gradients(
        self, gradients: Sequence[Tensor], update_index: int, decision_count: int
    ) -> None:
        """Take one step. `decision_count` is the episode length, which scales the clipping."""
        if self.recipe.clip:
            gradients = _clip_gradients(gradients, self.recipe.clip * decision_count)
        for name, gradient in zip(self.weights, gradients, strict=True):
            if self.recipe.optimizer == "rmsprop":
                self._apply_rmsprop(name, gradient)
            else:
                self._apply_adam(name, gradient, update_index)

    def compute_learning_rate(self, update_index: int) -> float:
        """Return Adam's rate: a linear warm-up times a cosine decay."""
        progress = (update_index + 0.5) / self.recipe.updates
        warmup_factor = min(progress / _WARMUP_FRACTION, 1)
        decay_factor = (1 + math.cos(math.pi * progress)) / 2
        return self.recipe.learning_rate * warmup_factor * decay_factor

    def _apply_rmsprop(self, name: str, gradient: Tensor) -> None:
        """Update with a decay of 0.9."""
        mean_square = self.state[f"{name}.square"].lerp_(gradient.square(), 0.1)
        inverse_rms = (mean_square + 1e-10).rsqrt_()
        self.weights[name].addcmul_(gradient, inverse_rms, value=-self.recipe.learning_rate)

    def _apply_adam(self, name: str, gradient: Tensor, update_index: int) -> None:
        """Update with betas of 0.9 and 0.99."""
        mean = self.state[f"{name}.mean"].lerp_(gradient, 0.1)
        mean_square = self.state[f"{name}.square"].lerp_(gradient.square(), 0.01)
        mean_correction = 1 - 0.9 ** (update_index + 1)
        square_correction = 1 - 0.99 ** (update_index + 1)
        inverse_rms = (mean_square / square_correction + 1e-16).rsqrt_()
        step_size = self.compute_learning_rate(update_index) / mean_correction
        self.weights[name].addcmul_(mean, inverse_rms, value=-step_size)


def _clip_gradients(gradients: Sequence[Tensor], max_norm: float) -> list[Tensor]:
    """Scale each network's gradients so that their joint norm is at most `max_norm`."""
    square_sums = [gradient.square().sum((1, 2), keepdim=True) for gradient in gradients]
    squared_norms = torch.stack(square_sums).sum(0)
    factors = (max_norm * squared_norms.rsqrt()).clamp(max=1)
    return [gradient * factors for gradient in gradients]
