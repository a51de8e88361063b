"""Adding files to a BIDS data set, without overwriting any."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.core.files import write_atomically
from yoked.data.exporting.bids.participants import Participants
from yoked.data.exporting.bids.recordings import list_recordings
from yoked.data.exporting.bids.runs import make_recording_tables, make_standalone_tables
from yoked.data.exporting.bids.sessions import iterate_sessions, make_session_labels
from yoked.data.exporting.bids.tables import format_json, format_sidecar, format_tsv

_MODALITIES = ("beh", "func", "eeg")
_README = """\
Choices in decision tasks, exported by yoked. Each task's JSON file describes its columns and
gives its settings. Onsets count from the start of a run or, in a scanner, from its first stored
volume. The file participants.tsv gives the id that each participant has in the original records.
"""


def write_bids(
    records: pd.DataFrame,
    directory: Path,
    modality: str,
    labels: Mapping[str, str],
    marker_codes: Mapping[str, int],
) -> None:
    """Add `records` to `directory`, which may already be a data set or an interrupted export.

    No file is overwritten, and participants.tsv only gains rows.

    Parameters
    ----------
    modality
        "beh", "func" or "eeg".
    labels
        BIDS entities by selector; see `select_entities`.
    marker_codes
        The EEG trigger codes of the events "start" and "choice".
    """
    if modality not in _MODALITIES:
        raise make_unknown_name_error("modality", modality, _MODALITIES)
    participants = Participants(directory)
    recordings = list_recordings(directory, modality)
    session_labels = make_session_labels(records)
    run_files: dict[str, str] = {}
    for session in iterate_sessions(records, participants, labels):
        has_onsets = "onset" in session.runs[0]
        if modality != "beh" and not has_onsets:
            raise YokedError(
                f"{session.name} has no onsets, so `modality` must be beh, not {modality}",
                parameter="modality",
            )
        if recordings:
            tables = make_recording_tables(session, recordings, directory, modality, marker_codes)
        else:
            tables = make_standalone_tables(
                session, session_labels.get(session.condition), modality
            )
        settings_json = session.runs[0]["settings"].iloc[0]
        for stem, table in tables.items():
            name = f"{stem}_events" if has_onsets else f"{stem}_beh"
            if f"{name}.tsv" in run_files:
                raise YokedError(
                    f"{session.name} and another session would share {name}.tsv; distinguish "
                    "them with --label, as in CONDITION=run-1"
                )
            run_files[f"{name}.tsv"] = format_tsv(table)
            run_files[f"{name}.json"] = format_sidecar(table, session.task, settings_json)
    _write_files(directory, run_files, participants)


def _write_files(directory: Path, run_files: Mapping[str, str], participants: Participants) -> None:
    """Write the files that `directory` lacks, after checking that no existing one conflicts."""
    for name, text in run_files.items():
        path = directory / name
        if path.exists() and path.read_bytes() != text.encode():
            raise YokedError(f"{path} already exists with other contents and is never overwritten")
    all_files = {**_format_top_level_files(directory, participants), **run_files}
    new_files = {name: text for name, text in all_files.items() if not (directory / name).exists()}
    # Participants come first, so that an interrupted export keeps its subjects.
    changed_files = participants.format_changed_files() | new_files
    if not changed_files:
        raise YokedError(f"{directory} already holds these records, which are never overwritten")
    for name, text in changed_files.items():
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_text(text, newline="")


def _format_top_level_files(directory: Path, participants: Participants) -> dict[str, str]:
    description = {
        "Name": directory.resolve().name,
        "BIDSVersion": "1.10.0",
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "yoked", "Version": version("yoked")}],
    }
    files = {"dataset_description.json": format_json(description), **participants.format_sidecar()}
    if not any(directory.glob("README*")):
        files["README"] = _README
    return files
