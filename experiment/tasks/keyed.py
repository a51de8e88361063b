"""Worlds of unbounded size, whose random numbers are hashed from one key per episode."""

import numpy as np
lazy import pandas as pd

from yoked.experiment.task import Arrays, Floats, Ints, State, Task, World

# The constants of SplitMix64.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_SHIFTS = (np.uint64(30), np.uint64(27))
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))
_FINAL_SHIFT = np.uint64(31)


def compute_uniform(key: Ints, trial: Ints, index: Ints | int) -> Floats:
    """Return a trial's random number at `index`, uniform in (0, 1). The arguments broadcast.

    Stored sessions resume from their keys, so the results must never change.
    """
    counter = ((trial << 24) + index).astype(np.uint64)
    bits = key.astype(np.uint64) + counter * _INCREMENT
    for shift, multiplier in zip(_SHIFTS, _MULTIPLIERS, strict=True):
        bits ^= bits >> shift
        bits *= multiplier
    bits ^= bits >> _FINAL_SHIFT
    return np.asarray(((bits >> np.uint64(12)) + 0.5) * 2.0**-52)


class KeyedTask(Task):
    """A task whose world is `key`, shape (episode_count,), for use with `compute_uniform`."""

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        # Spreadsheets preserve 15 digits.
        return {"key": rng.integers(10**15, size=episodes)}

    def hidden(self, world: World, state: State) -> Arrays:
        return {"world_key": world["key"]}

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        if "world_key" not in records or records["world_key"].isna().any():
            return None
        return {"key": records["world_key"].to_numpy(np.int64)[:1]}
