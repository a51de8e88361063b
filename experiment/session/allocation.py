"""The assignment of an unplayed schedule to each episode of a participant."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from yoked.core.errors import YokedError, format_list
from yoked.experiment.schedule_files import ScheduleFile
from yoked.experiment.schedules import Schedules


class ScheduleRequest(NamedTuple):
    """The candidates for the episodes of one file of records."""

    schedules: Schedules
    """Its files are in order of preference."""
    episode_count: int


def allocate_schedules(
    requests: Sequence[ScheduleRequest], played_hashes: Collection[str], *, allow_repeats: bool
) -> list[Schedules]:
    """Return the schedules of each request, reduced to the files that its episodes play.

    Parameters
    ----------
    requests
        In the order of play.
    played_hashes
        The schedules that the participant has played in earlier sessions.
    allow_repeats
        Whether to reuse schedules if too few are unplayed. Otherwise that is an error.
    """
    if not requests:
        return []
    selections = _match_unplayed(requests, played_hashes)
    if selections is None:
        if not allow_repeats:
            raise _make_repeat_error(requests)
        selections = _select_with_repeats(requests, played_hashes)
    return [
        replace(request.schedules, files=files)
        for request, files in zip(requests, selections, strict=True)
    ]


def _match_unplayed(
    requests: Sequence[ScheduleRequest], played_hashes: Collection[str]
) -> list[list[ScheduleFile]] | None:
    """Return distinct unplayed files for all episodes, or None if there is no such assignment."""
    all_hashes = dict.fromkeys(file.hash for file in _list_files(requests))
    unplayed_hashes = [file_hash for file_hash in all_hashes if file_hash not in played_hashes]
    episode_counts = [request.episode_count for request in requests]
    request_indices = np.repeat(np.arange(len(requests)), episode_counts)
    if len(unplayed_hashes) < len(request_indices):
        return None
    # The index of each unplayed schedule in each request's list, or infinity if it is not listed.
    ranks = np.full((len(requests), len(unplayed_hashes)), np.inf)
    for request_index, request in enumerate(requests):
        request_hashes = [file.hash for file in request.schedules.files]
        ranks[request_index] = [
            request_hashes.index(file_hash) if file_hash in request_hashes else np.inf
            for file_hash in unplayed_hashes
        ]
    # The preferences of earlier episodes have more weight.
    episode_weights = np.arange(len(request_indices), 0, -1)[:, None]
    try:
        _, hash_indices = linear_sum_assignment(ranks[request_indices] * episode_weights)
    except ValueError:
        return None
    file_indices = ranks[request_indices, hash_indices].astype(int)
    return [
        [request.schedules.files[index] for index in file_indices[request_indices == request_index]]
        for request_index, request in enumerate(requests)
    ]


def _select_with_repeats(
    requests: Sequence[ScheduleRequest], played_hashes: Collection[str]
) -> list[list[ScheduleFile]]:
    """Return the files of each request, with the unplayed ones first."""
    used_hashes = set(played_hashes)
    selections = []
    for request in requests:
        sorted_files = sorted(request.schedules.files, key=lambda file: file.hash in used_hashes)
        selected_files = sorted_files[: request.episode_count]
        used_hashes.update(file.hash for file in selected_files)
        selections.append(selected_files)
    return selections


def _make_repeat_error(requests: Sequence[ScheduleRequest]) -> YokedError:
    episode_count = sum(request.episode_count for request in requests)
    file_names = dict.fromkeys(file.path.name for file in _list_files(requests))
    return YokedError(
        "a participant would play a schedule twice and know its payoffs: "
        f"{format_list(file_names, 6)} leave too few for {episode_count} more episodes; list more, "
        "or to allow repeats, put repeat_schedules = true at the top of the study file"
    )


def _list_files(requests: Sequence[ScheduleRequest]) -> list[ScheduleFile]:
    return [file for request in requests for file in request.schedules.files]
