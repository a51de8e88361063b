"""Locating runs within EEG recordings, by the markers that the session sent."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import mne

from yoked.core.errors import YokedError

_COMPARED_ONSET_COUNT = 5
"""Only the first onsets are compared, since the computer's and the amplifier's clocks drift."""
_TOLERANCE_SECONDS = 0.05


class RecordedRun(NamedTuple):
    recording_index: int
    start_time: float
    """Seconds from the start of the recording to the run's start marker."""
    choice_onsets: NDArray[np.float64]
    """Seconds from the start marker."""


def read_recorded_runs(paths: Sequence[Path], marker_codes: Mapping[str, int]) -> list[RecordedRun]:
    """Return one run per start marker. A recording that cannot be read has none."""
    recorded_runs = []
    for recording_index, path in enumerate(paths):
        times, codes = _read_markers(path)
        start_times = times[codes == marker_codes["start"]]
        choice_times = times[codes == marker_codes["choice"]]
        for start_time, end_time in pairwise([*start_times, np.inf]):
            is_in_run = (choice_times > start_time) & (choice_times < end_time)
            onsets = choice_times[is_in_run] - start_time
            recorded_runs.append(RecordedRun(recording_index, float(start_time), onsets))
    return recorded_runs


def match_runs(
    run_onsets: Sequence[NDArray[np.float64]], recorded_runs: Sequence[RecordedRun]
) -> list[RecordedRun]:
    """Return the recorded run of each run's choice onsets, skipping others, such as practice."""
    remaining_runs = iter(recorded_runs)
    matches = []
    for run_number, onsets in enumerate(run_onsets, 1):
        match = next((run for run in remaining_runs if _has_onsets(run, onsets)), None)
        if match is None:
            raise YokedError(f"no start and choice markers match the onsets of run {run_number}")
        matches.append(match)
    return matches


def _has_onsets(run: RecordedRun, onsets: NDArray[np.float64]) -> bool:
    if len(run.choice_onsets) < len(onsets):
        return False
    distances = np.abs(run.choice_onsets[:, None] - onsets[:_COMPARED_ONSET_COUNT])
    return bool((distances.min(axis=0) < _TOLERANCE_SECONDS).all())


def _read_markers(path: Path) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return the times and codes in the trigger channel, or else in the annotations."""
    with mne.use_log_level("error"):
        try:
            raw = mne.io.read_raw(path)
        except Exception:
            # MNE raises many types, for example for a placeholder of a file stored elsewhere.
            return np.empty(0), np.empty(0, np.int64)
        if "stim" in raw.get_channel_types():
            events = mne.find_events(raw, consecutive=True, shortest_event=1, mask=0xFF)
        else:
            events, _ = mne.events_from_annotations(raw, _parse_marker_code)
    return (events[:, 0] - raw.first_samp) / raw.info["sfreq"], events[:, 2]


def _parse_marker_code(description: str) -> int | None:
    """Parse a code such as `10` or BrainVision's `Stimulus/S 10`."""
    match = re.fullmatch(r"(?:Stimulus/)?S?\s*(\d+)", description)
    return int(match[1]) if match else None
