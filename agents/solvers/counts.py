"""Value tables and Bellman backups for Bernoulli bandits.

The state of such a bandit is `counts`, shape (..., arm_count, 2): each arm's wins and losses.
`priors`, shape (arm_count, 2), holds the alpha and beta of each arm's Beta prior.
"""

from collections.abc import Sequence

import numpy as np

from yoked.experiment.task import Arrays, Floats, Ints

type PullCounts = tuple[int, ...]
"""How often each arm has been pulled."""


class CountTable:
    """One value per state, in blocks of the states that have the same pull counts.

    Attributes
    ----------
    values : ndarray, shape (state_count,)
    blocks
        Views of `values` by pull counts. A block has one axis per arm, indexed by that arm's wins.
    """

    def __init__(self, block_keys: Sequence[PullCounts]) -> None:
        block_shapes = np.array(block_keys) + 1
        block_sizes = block_shapes.prod(axis=1)
        block_ends = block_sizes.cumsum()
        self._block_starts = np.zeros(block_shapes.max(axis=0), np.int64)
        self._block_starts[tuple(block_shapes.T - 1)] = block_ends - block_sizes
        self.values = np.zeros(block_ends[-1])
        layouts = zip(
            block_keys,
            block_shapes.tolist(),
            block_sizes.tolist(),
            block_ends.tolist(),
            strict=True,
        )
        self.blocks = {
            pull_counts: self.values[end - size : end].reshape(shape)
            for pull_counts, shape, size, end in layouts
        }

    def get_values(self, counts: Ints) -> Floats:
        """Return the values, shape (...), of `counts`, shape (..., arm_count, 2)."""
        pull_counts = np.moveaxis(counts.sum(axis=-1), -1, 0)
        win_counts = np.moveaxis(counts[..., 0], -1, 0)
        index_in_block = win_counts[0]
        for pull_count, win_count in zip(pull_counts[1:], win_counts[1:], strict=True):
            index_in_block = index_in_block * (pull_count + 1) + win_count
        return np.asarray(self.values[self._block_starts[tuple(pull_counts)] + index_in_block])


def tabulate_win_probabilities(priors: Floats, max_pull_count: int) -> list[list[Floats]]:
    """Return posterior win probabilities, indexed as ``[arm][pull_count]``.

    Each array runs over the win counts 0 to `pull_count`, along that arm's axis of a block.
    """
    win_counts = np.arange(max_pull_count + 1.0)
    table = []
    for arm, (alpha, beta) in enumerate(priors.tolist()):
        shape = [-1] + [1] * (len(priors) - arm - 1)
        arm_probabilities = []
        for pull_count in range(max_pull_count + 1):
            probabilities = (win_counts[: pull_count + 1] + alpha) / (pull_count + alpha + beta)
            arm_probabilities.append(probabilities.reshape(shape))
        table.append(arm_probabilities)
    return table


def compute_pull_values(next_block: Floats, arm: int, win_probability: Floats) -> Floats:
    """Return ``p * (1 + value_after_win) + (1 - p) * value_after_loss`` for a block of states.

    Parameters
    ----------
    next_block
        The discounted values after one more pull of `arm`. The result is one shorter on that axis.
    win_probability
        `p`, from `tabulate_win_probabilities`.
    """
    leading_axes = (slice(None),) * arm
    value_after_loss = next_block[(*leading_axes, slice(-1))]
    value_after_win = next_block[(*leading_axes, slice(1, None))]
    # This is the inner loop of the exact solvers, so it allocates only one array.
    pull_values = value_after_win - value_after_loss
    pull_values += 1
    pull_values *= win_probability
    pull_values += value_after_loss
    return pull_values


def compute_successor_counts(counts: Ints) -> Ints:
    """Return the counts after each possible pull and outcome.

    Parameters
    ----------
    counts : ndarray, shape (state_count, arm_count, 2)

    Returns
    -------
    ndarray, shape (state_count, arm_count, 2, arm_count, 2)
        Axis 1 is the pulled arm, and axis 2 its outcome: a win, then a loss.
    """
    arm_count = counts.shape[1]
    increments = np.eye(2 * arm_count, dtype=np.int64).reshape(arm_count, 2, arm_count, 2)
    return counts[:, None, None] + increments


def compute_win_probabilities(counts: Ints, priors: Floats) -> Floats:
    """Return the posterior mean of each arm's win probability, shape (..., arm_count)."""
    shape_parameters = counts + priors
    return np.asarray(shape_parameters[..., 0] / shape_parameters.sum(axis=-1))


def average_outcomes(win_probabilities: Floats, outcome_values: Floats) -> Floats:
    """Return the expectation of `outcome_values`, whose last axis is a win, then a loss."""
    return (
        win_probabilities * outcome_values[..., 0]
        + (1 - win_probabilities) * outcome_values[..., 1]
    )


def make_count_state(counts: Ints) -> Arrays:
    """Return the solver's state for `counts`, shape (state_count, arm_count, 2), without misses."""
    return {"counts": counts, "trial": counts.sum(axis=(1, 2))}
