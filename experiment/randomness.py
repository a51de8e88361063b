"""Random numbers that depend on the seed and the episode, never on the batch size."""

import secrets
from functools import cached_property

import numpy as np

from yoked.core.errors import YokedError
from yoked.core.files import compute_hash
from yoked.experiment.task import Floats, Ints, Task, World

# Stored seeds reproduce their records only while these constants keep their values.
_WORLD_STREAM = 0
_PLAYER_STREAM = 1
SHUFFLE_STREAM = 2
TRAINING_STREAM = 3
TRUE_PARAMETER_STREAM = 4
INTERVAL_STREAM = 5
OFFER_STREAM = 6
_EPISODES_PER_BLOCK = 32
_MIN_REFILL_SIZE = 256


def resolve_seed(seed: int | None) -> int:
    """Return `seed` after validating it, or a random seed if it is None."""
    if seed is None:
        return secrets.randbits(31)
    if not 0 <= seed < 2**63:
        raise YokedError(f"`seed` must be from 0 to 2**63 - 1, not {seed}", parameter="seed")
    return seed


def derive_seed(seed: int, *labels: object) -> int:
    """Return an independent seed for the part of a computation that `labels` identify.

    A label that is not bytes is hashed by its `repr`, so pass only values of built-in types.
    """
    return int(compute_hash(seed, *labels)[:8], 16)


def derive_task_seed(seed: int, task: Task) -> int:
    """Return an independent seed for `task` with its settings. See `SeedFormat`."""
    if task.seed_format is None:
        return derive_seed(seed, repr(task).encode())
    label, fixed_names = task.seed_format
    nondefault_names = [
        name
        for name, field in type(task).model_fields.items()
        if name not in fixed_names
        and getattr(task, name) != field.get_default(call_default_factory=True)
    ]
    names = [*fixed_names, *sorted(nondefault_names)]
    settings = ", ".join(f"{name}={getattr(task, name)!r}" for name in names)
    return derive_seed(seed, f"{label}({settings})".encode())


def make_generator(seed: int, *spawn_key: int) -> np.random.Generator:
    """Return the generator for `spawn_key`: a stream constant, then any indices."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))


def draw_episodes(task: Task, seed: int, episodes: range) -> World:
    """Draw the world of consecutive episodes, in fixed blocks with one generator each."""
    blocks = [
        task.draw(make_generator(seed, _WORLD_STREAM, block_index), _EPISODES_PER_BLOCK)
        for block_index in _get_block_indices(episodes)
    ]
    return {name: _join_blocks([block[name] for block in blocks], episodes) for name in blocks[0]}


def _get_block_indices(episodes: range) -> range:
    return range(episodes.start // _EPISODES_PER_BLOCK, episodes[-1] // _EPISODES_PER_BLOCK + 1)


def _join_blocks(blocks: list[Floats], episodes: range) -> Floats:
    """Concatenate the blocks that cover `episodes`, and drop the rows of other episodes."""
    offset = episodes.start % _EPISODES_PER_BLOCK
    return np.concatenate(blocks)[offset : offset + len(episodes)]


class RandomStreams:
    """A player's source of random numbers, with one stream per episode.

    Each call advances all streams equally. An episode's numbers therefore do not depend on its
    batch, provided that the player makes the same calls in every batch. `len(streams)` is
    `episode_count`.

    Parameters
    ----------
    seed
        The seed of the run.
    episodes
        The indices of the batch's episodes in the run.
    player_indices : ndarray of int, shape (episode_count,), optional
        The index of each episode's player. By default it is the index of the episode.
    """

    def __init__(self, seed: int, episodes: range, player_indices: Ints | None = None) -> None:
        self.seed = seed
        self.episodes = episodes
        self.player_indices = np.array(episodes) if player_indices is None else player_indices
        self._buffers: dict[str, Floats] = {}

    def __len__(self) -> int:
        return len(self.episodes)

    def uniform(self, count: int) -> Floats:
        """Draw uniform numbers from [0, 1), shape (episode_count, count)."""
        return self._read_numbers("random", count)

    def normal(self, count: int) -> Floats:
        """Draw standard normal numbers, shape (episode_count, count)."""
        return self._read_numbers("standard_normal", count)

    def choose(self, weights: Floats) -> Ints:
        """Draw one option per episode, with probabilities proportional to `weights`.

        Parameters
        ----------
        weights : ndarray, shape (episode_count, option_count)
            Non-negative, with a positive sum in each row.

        Returns
        -------
        ndarray of int, shape (episode_count,)
        """
        # NumPy sums short rows faster if they are stored in column-major order.
        cumulative_weights = np.asfortranarray(weights.cumsum(axis=1))
        thresholds = self.uniform(1) * cumulative_weights[:, -1:]
        indices: Ints = (cumulative_weights <= thresholds).sum(axis=1)
        return indices

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        # One generator serves a block of episodes, as creating it costs as much as 30 decisions.
        return [
            make_generator(self.seed, _PLAYER_STREAM, block_index)
            for block_index in _get_block_indices(self.episodes)
        ]

    def _read_numbers(self, method_name: str, count: int) -> Floats:
        """Take `count` numbers per episode from the buffer of a `np.random.Generator` method."""
        buffer = self._buffers.get(method_name, np.empty((len(self), 0)))
        if buffer.shape[1] < count:
            shape = (_EPISODES_PER_BLOCK, max(count, _MIN_REFILL_SIZE))
            blocks = [getattr(generator, method_name)(shape) for generator in self._generators]
            buffer = np.hstack([buffer, _join_blocks(blocks, self.episodes)])
        self._buffers[method_name] = buffer[:, count:]
        return buffer[:, :count]
