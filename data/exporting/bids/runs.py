"""The table of each run, by its stem: its path in the data set, without `_events.tsv`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.data.exporting.bids.eeg import RecordedRun, match_runs, read_recorded_runs
from yoked.data.exporting.bids.labels import make_label
from yoked.data.exporting.bids.recordings import Recording, select_recordings
from yoked.data.exporting.bids.sessions import Session
from yoked.data.exporting.bids.tables import make_table

logger = get_logger(__name__)


def make_standalone_tables(
    session: Session, default_session_label: str | None, modality: str
) -> dict[str, pd.DataFrame]:
    """Return each run's table by stem, for a data set without recordings."""
    entities = session.requested_entities
    directory_names = [f"sub-{session.subject}"]
    if session_label := entities.get("ses", [default_session_label])[-1]:
        directory_names.append(f"ses-{session_label}")
    task_label = entities.get("task", [make_label(session.task)])[-1]
    name_prefix = "_".join([*directory_names, f"task-{task_label}"])
    stem_prefix = "/".join([*directory_names, modality, name_prefix])
    run_labels = entities.get("run") or range(1, len(session.runs) + 1)
    if len(run_labels) != len(session.runs):
        raise YokedError(
            f"--label names {len(run_labels)} runs, but {session.name} has {len(session.runs)}"
        )
    return {
        f"{stem_prefix}_run-{run_label}": make_table(run)
        for run_label, run in zip(run_labels, session.runs, strict=True)
    }


def make_recording_tables(
    session: Session,
    recordings: Sequence[Recording],
    directory: Path,
    modality: str,
    marker_codes: Mapping[str, int],
) -> dict[str, pd.DataFrame]:
    """Return the events of each of the session's recordings, by stem."""
    try:
        session_recordings = select_recordings(
            recordings, session.subject, session.task, session.condition, session.requested_entities
        )
        if modality == "eeg" and "clock_run" in session.runs[0]:
            paths = [directory / recording.path for recording in session_recordings]
            if recorded_runs := read_recorded_runs(paths, marker_codes):
                return _align_events(session.runs, session_recordings, recorded_runs)
            logger.warning(
                f"No start marker can be read from {paths[0].name}, so the onsets of "
                f"{session.name} count from the start of each run, not of the recording."
            )
        return _pair_runs(session.runs, session_recordings)
    except YokedError as error:
        raise YokedError(
            f"cannot match {session.name} to the {modality} recordings in {directory}: {error}; "
            f"name them with --label {session.name}=ENTITIES, such as ses-01_task-slots_run-2, "
            "and a subject with --label GROUP/PLAYER=sub-LABEL"
        ) from None


def _pair_runs(
    runs: Sequence[pd.DataFrame], recordings: Sequence[Recording]
) -> dict[str, pd.DataFrame]:
    """Assign one run to each recording, in order."""
    if len(recordings) != len(runs):
        raise YokedError(f"it has {len(runs)} runs for {len(recordings)} recordings")
    return {
        recording.stem: make_table(run) for recording, run in zip(recordings, runs, strict=True)
    }


def _align_events(
    runs: Sequence[pd.DataFrame],
    recordings: Sequence[Recording],
    recorded_runs: Sequence[RecordedRun],
) -> dict[str, pd.DataFrame]:
    """Count onsets from the start of each recording, which may hold several runs."""
    matches = match_runs([run["onset"].to_numpy() for run in runs], recorded_runs)
    time_columns = ["onset", "onset_planned"]
    tables_by_stem: dict[str, list[pd.DataFrame]] = {}
    for run, match in zip(runs, matches, strict=True):
        table = make_table(run)
        table[time_columns] = (table[time_columns] + match.start_time).round(6)
        tables_by_stem.setdefault(recordings[match.recording_index].stem, []).append(table)
    return {stem: pd.concat(tables) for stem, tables in tables_by_stem.items()}
