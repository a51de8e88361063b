"""Functions for arms with two possible payoffs, a win and a loss."""

import numpy as np

from yoked.core.errors import YokedError, format_list
from yoked.experiment.task import Floats
from yoked.experiment.tasks.arms import PayoffProcess


def approximate_beta_process(priors: Floats, loss: float, win: float) -> PayoffProcess:
    """Return the Gaussian process with the moments of Beta-Bernoulli payoffs.

    Parameters
    ----------
    priors : ndarray, shape (arm_count, 2)
        The Beta parameters of each arm's win probability, which are averaged over the arms.
    """
    alpha, beta = priors.mean(axis=0).tolist()
    win_probability = alpha / (alpha + beta)
    between_arm_variance = win_probability * (1 - win_probability) / (alpha + beta + 1)
    within_arm_variance = between_arm_variance * (alpha + beta)
    width = win - loss
    return PayoffProcess(
        center=loss + width * win_probability,
        mean_sd=width * between_arm_variance**0.5,
        noise_sd=width * within_arm_variance**0.5,
    )


def draw_binary_payoffs(loss: float, win: float, means: Floats, rng: np.random.Generator) -> Floats:
    """Return `loss` or `win` for each of `means`, which are the expected payoffs."""
    return np.where(rng.uniform(loss, win, means.shape) < means, win, loss)


def check_binary_payoffs(
    payoffs: Floats, loss: float, win: float, source: object, hint: str
) -> None:
    """Raise a `YokedError` that ends with `hint` if a payoff is not `loss`, `win` or NaN."""
    is_invalid = (payoffs != loss) & (payoffs != win) & ~np.isnan(payoffs)
    if is_invalid.any():
        invalid_payoffs = [f"{payoff:g}" for payoff in np.unique(payoffs[is_invalid])]
        raise YokedError(
            f"the payoffs in {source} include {format_list(invalid_payoffs, 4)}, "
            f"but the task pays only {loss:g} or {win:g}; {hint}"
        )
