"""BIDS exports into new, partial and existing data sets."""

import numpy as np
import pandas as pd
import pybv
import pytest

import yoked

from helpers import assert_valid_bids, simulate_records


@pytest.fixture
def make_session(tmp_path):
    def simulate_session(group, player_id, task="restless", run_count=0, **options):
        """Return six trials. With `run_count`, they have onsets, as in a screen session."""
        directory = tmp_path / "records" / group
        records = simulate_records(
            directory, task, group=group, id=player_id, settings={"trials": 6}, **options
        )
        if not run_count:
            return records
        run_indices, trial_indices = divmod(records["trial"], 6 // run_count)
        onsets = 1.0 + 2 * trial_indices
        return records.assign(clock_run=run_indices + 1, onset=onsets, response_time=0.5)

    return simulate_session


def export_bids(records, directory, **options):
    return yoked.export(records, format="bids", out=directory / "bids", **options)


def read_tsv(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def list_tables(directory):
    return sorted(path.name for path in directory.glob("sub-*/**/*.tsv"))


def add_files(directory, names):
    for name in names:
        path = directory / "bids" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def test_simulated_players_export_as_valid_bids(tmp_path):
    records_directory = tmp_path / "records"
    simulate_records(records_directory, "beads", id="Zoë 1", condition="easy one")
    simulate_records(records_directory, "patch", id="zoe-1", condition="")
    dataset_directory = export_bids(records_directory, tmp_path)
    assert_valid_bids(dataset_directory)
    participants = read_tsv(dataset_directory / "participants.tsv")
    assert participants["participant_id"].tolist() == ["sub-Zoe1", "sub-zoe1x2"]
    with pytest.raises(yoked.YokedError, match="never overwritten"):
        export_bids(records_directory, tmp_path)


def test_second_export_assigns_distinct_subjects_and_lists_them(make_session, tmp_path):
    export_bids(make_session("patients", "01"), tmp_path)
    export_bids(make_session("controls", "01", "beads"), tmp_path)
    dataset_directory = export_bids(make_session("controls", "01", "novelty"), tmp_path)
    assert list_tables(dataset_directory) == [
        "sub-01_task-restless_run-1_beh.tsv",
        "sub-01x2_task-beads_run-1_beh.tsv",
        "sub-01x2_task-novelty_run-1_beh.tsv",
    ]
    assert read_tsv(dataset_directory / "participants.tsv").to_numpy().tolist() == [
        ["sub-01", "patients", "01"],
        ["sub-01x2", "controls", "01"],
    ]
    assert_valid_bids(dataset_directory)


@pytest.mark.parametrize("pattern", ["sub-01x2/beh/*", "participants.*"])
def test_interrupted_export_is_completed_by_a_repeat(pattern, make_session, tmp_path):
    records = [make_session("patients", "01"), make_session("controls", "01", seed=1)]
    dataset_directory = export_bids(records, tmp_path)
    expected = {path: path.read_bytes() for path in dataset_directory.rglob("*.*")}
    for path in list(dataset_directory.glob(pattern)):
        path.unlink()
    export_bids(records, tmp_path)
    assert {path: path.read_bytes() for path in dataset_directory.rglob("*.*")} == expected
    with pytest.raises(yoked.YokedError, match="other contents"):
        export_bids(records[0].assign(reward=1.0), tmp_path)


def test_existing_participants_file_only_gains_rows(make_session, tmp_path):
    add_files(tmp_path, ["sub-01/anat/sub-01_T1w.nii.gz"])
    participants_path = tmp_path / "bids/participants.tsv"
    participants_path.write_text("participant_id\tage\nsub-01\t30\n")
    sessions = [make_session("patients", "1"), make_session("controls", "01", "beads")]
    with pytest.raises(yoked.YokedError, match="may or may not be player"):
        export_bids(sessions, tmp_path)
    for records in sessions:
        dataset_directory = export_bids(records, tmp_path)
    assert participants_path.read_text() == "participant_id\tage\nsub-01\t30\nsub-01x2\tn/a\n"
    assert list_tables(dataset_directory) == [
        "sub-01_task-restless_run-1_beh.tsv",
        "sub-01x2_task-beads_run-1_beh.tsv",
    ]


def test_events_take_the_labels_of_their_recordings(make_session, tmp_path):
    stems = [f"sub-01_ses-mri_task-slots_acq-mb_run-0{run}" for run in (1, 2)]
    recording_names = [f"{stem}_echo-{echo}" for stem in stems for echo in (1, 2)]
    recording_names.append("sub-01_ses-mri_task-rest")
    add_files(tmp_path, [f"sub-01/ses-mri/func/{name}_bold.nii.gz" for name in recording_names])
    dataset_directory = export_bids(
        make_session("people", "1", run_count=2), tmp_path, modality="func"
    )
    assert list_tables(dataset_directory) == [f"{stem}_events.tsv" for stem in stems]


def test_events_that_match_no_recording_need_labels(make_session, tmp_path):
    add_files(
        tmp_path,
        [f"sub-07/ses-02/func/sub-07_ses-02_task-slots_run-0{run}_bold.nii" for run in (1, 2)],
    )
    records = make_session("people", "ann", run_count=1, condition="drug")
    labels = {}
    for message, selector, entities in [
        ("sub-ann has none", "ann", "sub-07"),
        ("that task and session", "drug", "ses-02"),
        ("1 runs for 2 recordings", "ann/drug", "run-2"),
    ]:
        with pytest.raises(yoked.YokedError, match=message):
            export_bids(records, tmp_path, modality="func", labels=labels or None)
        labels[selector] = entities
    dataset_directory = export_bids(records, tmp_path, modality="func", labels=labels)
    assert list_tables(dataset_directory) == ["sub-07_ses-02_task-slots_run-02_events.tsv"]


@pytest.mark.parametrize(
    ("scans", "message"),
    [
        ([("01", "restlessbandit"), ("01", "localizer")], "any of the tasks"),
        ([("02", "restless"), ("01", "nback")], "that task and session"),
    ],
)
def test_events_are_not_matched_to_a_scan_of_another_task(scans, message, make_session, tmp_path):
    names = [f"sub-{subject}/func/sub-{subject}_task-{task}_bold.nii" for subject, task in scans]
    add_files(tmp_path, names)
    with pytest.raises(yoked.YokedError, match=message):
        export_bids(make_session("people", "01", run_count=1), tmp_path, modality="func")


def test_subject_of_another_group_is_not_assigned(make_session, tmp_path):
    add_files(tmp_path, ["participants.tsv"])
    participants_text = "participant_id\tgroup\nsub-01\tpatient\nsub-02\tcontrol\n"
    (tmp_path / "bids/participants.tsv").write_text(participants_text)
    with pytest.raises(yoked.YokedError, match="may or may not be player"):
        export_bids(make_session("controls", "01"), tmp_path)


def test_eeg_onsets_count_from_the_start_of_the_recording(make_session, tmp_path):
    """One recording holds a practice trial, then two runs that start at 10 and 20 seconds."""
    onsets = [11, 13, 15, 21, 23, 25]
    start_markers = [(time, 1) for time in (2, 10, 20)]
    choice_markers = [(time, 10) for time in (3, *onsets)]
    markers = sorted(start_markers + choice_markers)
    pybv.write_brainvision(
        data=np.zeros((1, 3000)),
        sfreq=100,
        ch_names=["Cz"],
        fname_base="sub-01_task-slots_eeg",
        folder_out=tmp_path / "bids/sub-01/eeg",
        events=np.array(markers) * [100, 1],
    )
    dataset_directory = export_bids(
        make_session("people", "01", run_count=2), tmp_path, modality="eeg"
    )
    events = pd.read_csv(dataset_directory / "sub-01/eeg/sub-01_task-slots_events.tsv", sep="\t")
    assert events["onset"].tolist() == onsets
