"""Recurrent cells with Weber noise, for a batch of networks.

The forward pass records each step, and the backward pass is written out from that record, so no
step is computed twice. The gradient treats the noise as a constant.

The state of a cell has shape (network_count, episode_count, unit_count). Recorded tensors have a
further leading axis of length `step_count`.
"""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

_ONE = torch.tensor(1.0)


class Cell(ABC):
    """The recurrent state of a batch of episodes.

    Parameters
    ----------
    weights : Tensor, shape (network_count, input_count + unit_count, gate_count * unit_count)
    is_recording
        Whether to keep each step for `get_hidden_history`.
    """

    gate_count: int

    def __init__(self, weights: Tensor, episode_count: int, *, is_recording: bool) -> None:
        self.weights = weights.detach()
        self.unit_count = weights.shape[2] // self.gate_count
        self.hidden = weights.new_zeros(len(weights), episode_count, self.unit_count)
        self._forward_weights = self.weights
        self._recorded_steps: list[tuple[Tensor, ...]] | None = [] if is_recording else None

    def forward(self, inputs: Tensor, noise: Tensor | None) -> Tensor:
        """Advance by one decision, and return the hidden state.

        Parameters
        ----------
        inputs : Tensor, shape (network_count, episode_count, input_count)
        noise : Tensor, shape (network_count, episode_count, unit_count), or None
            Normal draws whose SD is the Weber fraction.
        """
        cell_inputs = torch.cat([inputs, self.hidden], 2)
        preactivation = torch.bmm(cell_inputs, self._forward_weights)
        self.hidden, *saved_tensors = self._compute_activation(preactivation, noise)
        if self._recorded_steps is not None:
            self._recorded_steps.append((cell_inputs, self.hidden, *saved_tensors))
        return self.hidden

    def get_hidden_history(self, weights: Tensor) -> Tensor:
        """Return the hidden state at every recorded step, differentiable in `weights`."""
        assert self._recorded_steps is not None
        history = [torch.stack(tensors) for tensors in zip(*self._recorded_steps, strict=True)]
        hidden: Tensor = _BackpropagationThroughTime.apply(weights, self, history)
        return hidden

    def _add_weber_noise(self, target: Tensor, noiseless_hidden: Tensor, noise: Tensor) -> Tensor:
        """Return ``target + abs(noiseless_hidden - previous_hidden) * noise``."""
        return torch.addcmul(target, (noiseless_hidden - self.hidden).abs_(), noise)

    @abstractmethod
    def _compute_activation(
        self, preactivation: Tensor, noise: Tensor | None
    ) -> tuple[Tensor, ...]:
        """Return the new hidden state, followed by any other tensors that `backward` needs."""

    @abstractmethod
    def backward(
        self, head_gradients: Tensor, recurrent_weights: Tensor, *history: Tensor
    ) -> Tensor:
        """Return the gradient of the loss with respect to each step's preactivation.

        Parameters
        ----------
        head_gradients : Tensor, shape (step_count, network_count, episode_count, unit_count)
            The gradient that reaches each hidden state directly from the output heads.
        recurrent_weights : Tensor, shape (network_count, gate_count * unit_count, unit_count)
            The transposed weights from the previous hidden state.
        history
            The results of `_compute_activation`, stacked over the steps.

        Returns
        -------
        Tensor, shape (step_count, network_count, episode_count, gate_count * unit_count)
        """


class TanhCell(Cell):
    """The noise is added to the preactivation."""

    gate_count = 1

    def _compute_activation(
        self, preactivation: Tensor, noise: Tensor | None
    ) -> tuple[Tensor, ...]:
        hidden = preactivation.tanh()
        if noise is not None:
            hidden = self._add_weber_noise(preactivation, hidden, noise).tanh_()
        return (hidden,)

    def backward(
        self, head_gradients: Tensor, recurrent_weights: Tensor, *history: Tensor
    ) -> Tensor:
        (hidden,) = history
        # The derivative of tanh, which the loop turns into the gradient in place.
        gradients = 1 - hidden.square()
        next_gradient = torch.zeros_like(gradients[0])
        for head_gradient, derivative in zip(
            _reverse_steps(head_gradients), _reverse_steps(gradients), strict=True
        ):
            hidden_gradient = torch.baddbmm(head_gradient, next_gradient, recurrent_weights)
            next_gradient = derivative.mul_(hidden_gradient)
        return gradients


class LstmCell(Cell):
    """The noise is added to the hidden state.

    The gates are stored in the order candidate, input, forget, output::

        memory = forget_gate * memory + input_gate * candidate
        hidden = output_gate * tanh(memory)
    """

    gate_count = 4

    def __init__(self, weights: Tensor, episode_count: int, *, is_recording: bool) -> None:
        super().__init__(weights, episode_count, is_recording=is_recording)
        self.memory = torch.zeros_like(self.hidden)
        # tanh(x) = 2 sigmoid(2x) - 1, so one sigmoid serves the candidate and the three gates.
        self._forward_weights = self.weights.clone()
        self._forward_weights[:, :, : self.unit_count] *= 2

    def _compute_activation(
        self, preactivation: Tensor, noise: Tensor | None
    ) -> tuple[Tensor, ...]:
        gates = preactivation.sigmoid_()
        candidate, input_gate, forget_gate, output_gate = gates.chunk(4, 2)
        candidate.add_(candidate).sub_(_ONE)
        retained_memory = forget_gate * self.memory
        self.memory = torch.addcmul(retained_memory, input_gate, candidate)
        tanh_memory = self.memory.tanh()
        hidden = output_gate * tanh_memory
        if noise is not None:
            hidden = self._add_weber_noise(hidden, hidden, noise)
        return hidden, gates, retained_memory, tanh_memory

    def backward(
        self, head_gradients: Tensor, recurrent_weights: Tensor, *history: Tensor
    ) -> Tensor:
        _, gates, retained_memory, tanh_memory = history
        candidate, input_gate, forget_gate, output_gate = gates.chunk(4, 3)
        memory_update = input_gate * candidate
        hidden = output_gate * tanh_memory
        # d hidden / d memory = output_gate * (1 - tanh_memory**2)
        memory_derivatives = torch.addcmul(output_gate, hidden, tanh_memory, value=-1)

        # The derivative of the memory, or for the output gate of the hidden state, with respect to
        # each preactivation. The loop turns these into gradients in place.
        gradients = torch.empty_like(gates)
        candidate_block, input_block, forget_block, output_block = gradients.chunk(4, 3)
        torch.addcmul(input_gate, memory_update, candidate, value=-1, out=candidate_block)
        torch.addcmul(memory_update, memory_update, input_gate, value=-1, out=input_block)
        torch.addcmul(retained_memory, retained_memory, forget_gate, value=-1, out=forget_block)
        torch.addcmul(hidden, hidden, output_gate, value=-1, out=output_block)
        # The first three blocks, shape (step_count, 3, network_count, episode_count, unit_count).
        memory_blocks = gradients.unflatten(3, (4, -1))[:, :, :, :3].movedim(3, 1)

        steps = zip(
            _reverse_steps(head_gradients),
            _reverse_steps(memory_derivatives),
            _reverse_steps(forget_gate),
            _reverse_steps(memory_blocks),
            _reverse_steps(output_block),
            _reverse_steps(gradients),
            strict=True,
        )
        next_gradient = torch.zeros_like(gradients[0])
        memory_gradient = torch.zeros_like(retained_memory[0])
        for head_gradient, derivative, step_forget, step_memory, step_output, gradient in steps:
            hidden_gradient = torch.baddbmm(head_gradient, next_gradient, recurrent_weights)
            memory_gradient.addcmul_(hidden_gradient, derivative)
            step_memory.mul_(memory_gradient)
            step_output.mul_(hidden_gradient)
            memory_gradient.mul_(step_forget)
            next_gradient = gradient
        return gradients


CELL_TYPES: dict[str, type[Cell]] = {"rnn": TanhCell, "lstm": LstmCell}


def _reverse_steps(history: Tensor) -> tuple[Tensor, ...]:
    """Return views of each step, last step first."""
    return history.unbind()[::-1]


class _BackpropagationThroughTime(torch.autograd.Function):
    """Connects recorded hidden states to the weights that produced them."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, cell: Cell, history: list[Tensor]) -> Tensor:
        ctx.cell = cell
        ctx.history = history
        _, hidden, *_ = history
        return hidden.detach()

    @staticmethod
    def backward(ctx: Any, head_gradients: Tensor) -> tuple[Tensor, None, None]:
        cell = ctx.cell
        cell_inputs, *history = ctx.history
        recurrent_weights = cell.weights[:, -cell.unit_count :].transpose(1, 2).contiguous()
        gradients = cell.backward(head_gradients.contiguous(), recurrent_weights, *history)
        # Merge steps and episodes into one axis, which the matrix product sums over.
        cell_inputs = cell_inputs.transpose(0, 1).flatten(1, 2)
        gradients = gradients.transpose(0, 1).flatten(1, 2)
        return torch.bmm(cell_inputs.transpose(1, 2), gradients), None, None
