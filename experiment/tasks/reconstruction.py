"""The world of a recorded bandit episode that has the arms' means, but not the unchosen payoffs."""

from collections.abc import Callable

import numpy as np
lazy import pandas as pd

from yoked.experiment.task import Floats, World
from yoked.experiment.tasks.arms import Arms


def reconstruct_from_means(
    task: Arms,
    records: pd.DataFrame,
    means: Floats,
    fallback_world: World,
    draw_payoffs: Callable[[Floats, np.random.Generator], Floats],
) -> World | None:
    """Keep the recorded rewards and draw the other payoffs; None if an offered mean is unknown.

    Parameters
    ----------
    means : ndarray, shape (row_count, arm_count)
    draw_payoffs
        Maps means of shape (1, row_count, arm_count) to payoffs of the same shape.
    """
    answered_indices = np.flatnonzero(~records["missed"])
    answered_means = means[answered_indices]
    is_offered = task.read_offers(records)[answered_indices]
    if not len(answered_means) or np.isnan(answered_means[is_offered]).any():
        return None
    # A missed trial takes the means of the next answered one, or else of the last.
    source_indices = np.searchsorted(answered_indices, np.arange(len(records)))
    world_means = answered_means[source_indices.clip(max=len(answered_indices) - 1)][None]
    entropy_source = fallback_world["means"][0, 0]
    if np.array_equal(entropy_source, task.draw(np.random.default_rng(0), 1)["means"][0, 0]):
        # The task fixes its means, so they do not depend on the seed.
        entropy_source = fallback_world["payoffs"].astype(float)
    entropy = np.frombuffer(entropy_source.tobytes(), np.uint32)
    payoffs = draw_payoffs(world_means, np.random.default_rng(entropy))
    answered_rows = records.iloc[answered_indices]
    payoffs[0, answered_indices, answered_rows["action"]] = answered_rows["reward"]
    entries = {"payoffs": payoffs, "means": world_means}
    return fallback_world | entries | task.reconstruct_design(records)
