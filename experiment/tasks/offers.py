"""Which arms are on offer in each trial: drawing such patterns, and describing recorded ones.

An offer is a Boolean mask over the arms. A trial whose offer has one arm is forced.
"""

import math
from typing import Any

import numpy as np
lazy import pandas as pd

from yoked.experiment.task import Arrays, Bools, Ints

type OfferSets = tuple[tuple[int, ...], ...]

NO_SIDE = -1
"""The entry `side` of an arm that is not on the screen."""
_MAX_LISTED_SETS = 50


def draw_subsets(rng: np.random.Generator, shape: tuple[int, int, int], size: int) -> Bools:
    """Draw `size` arms per trial, for `shape` (episode_count, trial_count, arm_count)."""
    return rng.permuted(np.broadcast_to(np.arange(shape[2]) < size, shape), axis=2)


def draw_rounds(
    rng: np.random.Generator, episode_count: int, trial_count: int, item_count: int
) -> Ints:
    """Return item indices, shape (episode_count, trial_count), in shuffled rounds of all items."""
    round_count = math.ceil(trial_count / item_count)
    rounds = np.broadcast_to(np.arange(item_count), (episode_count, round_count, item_count))
    return rng.permuted(rounds, axis=2).reshape(episode_count, -1)[:, :trial_count]


def encode_offer_sets(offer_sets: OfferSets, arm_count: int) -> Bools:
    """Return each set as a mask, shape (set_count, arm_count)."""
    return np.array([np.isin(np.arange(arm_count), arms) for arms in offer_sets])


def draw_single_arms(rng: np.random.Generator, offered: Bools) -> Bools:
    """Return a mask, in the shape of `offered`, of one random arm of each offer."""
    priorities = np.where(offered, rng.random(offered.shape), -1)
    return np.asarray(priorities.argmax(axis=-1)[..., None] == np.arange(offered.shape[-1]))


def draw_sides(rng: np.random.Generator, offered: Bools) -> Ints:
    """Return each arm's index in a random order of its offer, or `NO_SIDE`."""
    priorities = np.where(offered, rng.random(offered.shape), np.inf)
    return np.where(offered, priorities.argsort(axis=-1).argsort(axis=-1), NO_SIDE)


def make_offer_entries(offered: Bools) -> Arrays:
    """Return the entries `offered` and `forced` for offers of shape (row_count, arm_count)."""
    return {"offered": offered, "forced": offered.sum(axis=1) == 1}


def infer_offer_settings(offered: Bools, trials: Ints) -> dict[str, Any]:
    """Return the settings of `DesignedArms` that generate offers like the recorded ones.

    Parameters
    ----------
    offered : ndarray of bool, shape (row_count, arm_count)
    trials : ndarray of int, shape (row_count,)
        Each row's index in its episode.
    """
    settings: dict[str, Any] = {}
    is_forced = offered.sum(axis=1) == 1
    initial_count = int(trials[~is_forced].min(initial=trials.max() + 1))
    if initial_count:
        settings["forced_trials"] = initial_count
    is_later_forced = is_forced[trials >= initial_count]
    if is_later_forced.any():
        settings["forced_rate"] = float(f"{is_later_forced.mean():.3g}")

    free_offers = offered[~is_forced]
    if free_offers.all():
        return settings
    masks = pd.DataFrame(free_offers).drop_duplicates().to_numpy()
    sizes = np.unique(masks.sum(axis=1)).tolist()
    subset_count = math.comb(offered.shape[1], sizes[0])
    if len(sizes) == 1 and len(masks) >= min(subset_count, _MAX_LISTED_SETS):
        return {**settings, "offer_size": sizes[0]}
    offer_sets = sorted(tuple(np.flatnonzero(mask).tolist()) for mask in masks)
    return {**settings, "offer_sets": tuple(offer_sets)}
