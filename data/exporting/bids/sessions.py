"""Splitting records into BIDS sessions and runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.exporting.bids.labels import Entities, is_selected, make_label, select_entities
from yoked.data.exporting.bids.participants import Participants
from yoked.data.schema import PLAYER_COLUMNS, SESSION_COLUMNS


@dataclass(frozen=True)
class Session:
    """The records of one player, condition and task."""

    name: str
    """`GROUP/PLAYER/CONDITION/TASK` without its empty components, which is also a selector."""
    subject: str
    """The label of the `sub` entity."""
    condition: str
    task: str
    requested_entities: Entities
    """The entities that the `labels` argument assigns to this session."""
    runs: list[pd.DataFrame]


def iterate_sessions(
    records: pd.DataFrame, participants: Participants, labels: Mapping[str, str]
) -> Iterator[Session]:
    """Assign a subject to each player in `participants`, and yield the sessions."""
    session_keys = records[SESSION_COLUMNS].drop_duplicates().astype(str)
    _check_selectors(labels, session_keys)
    players = session_keys[PLAYER_COLUMNS].drop_duplicates().itertuples(index=False, name=None)
    subjects = participants.assign_subjects(
        {player: select_entities(labels, player).get("sub", [None])[-1] for player in players}
    )
    for key, session_records in records.groupby(SESSION_COLUMNS):
        group, player, condition, task = map(str, key)
        names = (group, player, condition, task)
        yield Session(
            name="/".join(filter(None, names)),
            subject=subjects[group, player],
            condition=condition,
            task=task,
            requested_entities=select_entities(labels, names),
            runs=_split_runs(session_records.dropna(axis=1, how="all")),
        )


def make_session_labels(records: pd.DataFrame) -> dict[str, str]:
    """Return the `ses` label of each condition; empty if the records have no conditions."""
    conditions = list(records["condition"].unique())
    if not any(conditions):
        return {}
    labels: dict[str, str] = {}
    for condition in conditions:
        labels[condition] = make_label(condition or "main", labels.values())
    return labels


def _check_selectors(labels: Mapping[str, str], session_keys: pd.DataFrame) -> None:
    for selector in labels:
        if not any(is_selected(selector, key) for key in session_keys.itertuples(index=False)):
            raise YokedError(f"--label {selector} names no group, player, condition or task")


def _split_runs(records: pd.DataFrame) -> list[pd.DataFrame]:
    """Split at each restart of the session's clock, or else by episode."""
    run_numbers = records["clock_run"].fillna(0) if "clock_run" in records else records["episode"]
    return [run for _, run in records.groupby(run_numbers)]
