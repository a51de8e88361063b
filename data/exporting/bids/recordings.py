"""Finding the recordings that a session's events belong to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yoked.core.errors import YokedError, format_list
from yoked.data.exporting.bids.labels import Entities, normalize_label, parse_entities

_FILE_SUFFIXES = {
    "func": ("_bold.nii", "_bold.nii.gz"),
    "eeg": ("_eeg.vhdr", "_eeg.edf", "_eeg.bdf", "_eeg.set"),
}
_SPLITTING_ENTITIES = ("echo", "part")
"""Files that differ only in these are one recording."""


@dataclass(frozen=True)
class Recording:
    path: Path
    """Relative to the data set."""

    @property
    def entities(self) -> dict[str, str]:
        pairs = parse_entities(self.path.name)
        return {entity: label for entity, label in pairs if entity not in _SPLITTING_ENTITIES}

    @property
    def stem(self) -> str:
        """The path of the recording's events, without `_events.tsv`."""
        name = "_".join(f"{entity}-{label}" for entity, label in self.entities.items())
        return (self.path.parent / name).as_posix()


def list_recordings(directory: Path, modality: str) -> list[Recording]:
    """Return the recordings of `modality` in a data set, one per stem."""
    recordings = [
        Recording(path.relative_to(directory))
        for path in sorted(directory.glob(f"sub-*/**/{modality}/sub-*"))
        if path.name.endswith(_FILE_SUFFIXES.get(modality, ()))
    ]
    return list({recording.stem: recording for recording in recordings}.values())


def select_recordings(
    recordings: Sequence[Recording],
    subject: str,
    task: str,
    condition: str,
    requested_entities: Entities,
) -> list[Recording]:
    """Return the subject's recordings of the task and condition, sorted by run."""
    # The task's label is chosen from the whole data set, in case this subject lacks its scan.
    task_labels = requested_entities.get("task") or _find_task_labels(recordings, task)
    recordings = [recording for recording in recordings if recording.entities["sub"] == subject]
    if not recordings:
        raise YokedError(f"sub-{subject} has none")
    if "task" not in requested_entities and len(task_labels) > 1:
        raise YokedError(f"it could be any of the tasks {format_list(task_labels)}")
    for entity, labels in {**requested_entities, "task": task_labels}.items():
        recordings = _filter_recordings(recordings, entity, labels)
    has_sessions = any("ses" in recording.entities for recording in recordings)
    if condition and has_sessions and "ses" not in requested_entities:
        recordings = _filter_recordings(recordings, "ses", [condition])
    if not recordings:
        raise YokedError("none of the subject's recordings has that task and session")
    for entity in ("task", "ses"):
        _check_single_label(recordings, entity)
    return _sort_by_run(recordings)


def _check_single_label(recordings: Sequence[Recording], entity: str) -> None:
    candidates = {f"{entity}-{recording.entities.get(entity)}" for recording in recordings}
    if len(candidates) > 1:
        raise YokedError(f"it could be any of {format_list(sorted(candidates))}")


def _sort_by_run(recordings: Sequence[Recording]) -> list[Recording]:
    recordings_by_run = {
        int(recording.entities.get("run", 0)): recording for recording in recordings
    }
    if len(recordings_by_run) < len(recordings):
        names = format_list(recording.path.name for recording in recordings)
        raise YokedError(f"the order of {names} is unknown")
    return [recordings_by_run[run_number] for run_number in sorted(recordings_by_run)]


def _find_task_labels(recordings: Sequence[Recording], task: str) -> list[str]:
    """Return the label that matches `task`, or else all labels but those of resting state."""
    candidates = _filter_recordings(recordings, "task", [task]) or recordings
    labels = {recording.entities.get("task", "rest") for recording in candidates}
    return sorted(label for label in labels if not re.match("rest(?!less)", label, re.IGNORECASE))


def _filter_recordings(
    recordings: Sequence[Recording], entity: str, labels: Sequence[str]
) -> list[Recording]:
    keys = {normalize_label(label.removeprefix(f"{entity}-")) for label in labels}
    return [
        recording
        for recording in recordings
        if entity in recording.entities and normalize_label(recording.entities[entity]) in keys
    ]
