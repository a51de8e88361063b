"""The contents of BIDS files: tables with one row per phase of a decision, and their sidecars."""

import json
import re

import numpy as np
import pandas as pd

from yoked.data.exporting.spreadsheet import format_csv
from yoked.data.schema import COLUMNS, PLANNED_EPISODES

_PHASES = ("cue", "preview", "estimate", "choice", "wait", "confidence", "outcome", "interval")
_RESPONSE_COLUMNS = ["response_time", "choice"]
_EXCLUDED_COLUMN_PATTERN = re.compile(
    r".*onset(_planned)?|end_planned|clock_run|duration|trial_type|choice"
)
"""Record columns that are not copied: times, and names that a BIDS table already uses."""
_COLUMN_DESCRIPTIONS = {
    "trial_type": "The phase of a decision: cue, preview, choice, wait, outcome, miss or interval.",
    "response_time": "Seconds from the onset of the choice to the answer.",
    "onset_planned": "When the phase was due, in seconds.",
    "episode": "The round, from 1.",
    "trial": "The trial within its episode, from 1.",
    "step": "The decision within its trial, from 1.",
    "choice": "The action, from 1.",
    "reward": "The points that the decision brought.",
    "task_time": "The time by the task's own rules.",
    "estimate": "The probability, from 0 to 1, that was rated in the phase `estimate`.",
    "estimate_time": "Seconds from the onset of the phase `estimate` to its confirmation.",
    "confidence": "The rating in the phase `confidence`, from 1 for a guess.",
    "confidence_time": "Seconds from the onset of the phase `confidence` to the rating.",
}
"""Rewording these would make existing sidecars conflict with a repeated export."""


def make_table(run: pd.DataFrame) -> pd.DataFrame:
    """Return the events of one run, or its decisions if it has no onsets."""
    run = run.drop(columns=PLANNED_EPISODES, errors="ignore")
    return _make_event_table(run) if "onset" in run else _make_decision_table(run)


def _make_decision_table(run: pd.DataFrame) -> pd.DataFrame:
    table = {
        "trial_type": "choice",
        "response_time": run.get("response_time", np.nan),
        "episode": run["episode"] + 1,
        "trial": run["trial"] + 1,
        "step": run["step"] + 1,
        "choice": (run["action"] + 1).astype("Int64").mask(run["missed"]),
        "reward": run["reward"],
        "task_time": run["task_time"],
    }
    for name in run.columns:
        if name not in COLUMNS and not _EXCLUDED_COLUMN_PATTERN.fullmatch(name):
            table[name] = run[name]
    return pd.DataFrame(table)


def _make_event_table(run: pd.DataFrame) -> pd.DataFrame:
    decisions = _make_decision_table(run)
    phase_tables = []
    for phase in _PHASES:
        onset_column = "onset" if phase == "choice" else f"{phase}_onset"
        if onset_column not in run:
            continue
        phase_events = decisions.assign(
            onset=run[onset_column],
            onset_planned=run.get(f"{onset_column}_planned", np.nan),
            trial_type=np.where(run["missed"] & (phase == "outcome"), "miss", phase),
        )
        if phase != "choice":
            # Assigning an empty selection clears the columns and keeps their dtypes.
            phase_events[_RESPONSE_COLUMNS] = phase_events[_RESPONSE_COLUMNS].iloc[:0]
        phase_tables.append(phase_events.dropna(subset="onset"))
    events = pd.concat(phase_tables).sort_values("onset", kind="stable")
    if "end_planned" in run:
        end_times = events["onset"].shift(-1, fill_value=run["end_planned"].iloc[-1])
        durations = end_times - events["onset"]
    else:
        durations = events["response_time"]
    events.insert(0, "onset", events.pop("onset").round(6))
    events.insert(1, "duration", durations.clip(lower=0).round(6))
    return events


def format_sidecar(table: pd.DataFrame, task: str, settings_json: str) -> str:
    """Return the JSON that describes the task, and the columns that BIDS does not define."""
    descriptions = {
        column: {"Description": _COLUMN_DESCRIPTIONS.get(column, f"The records' column {column}.")}
        for column in table.columns.difference(["onset", "duration", "response_time"])
    }
    return format_json(
        {"TaskName": task, "TaskDescription": f"Settings: {settings_json}", **descriptions}
    )


def format_tsv(table: pd.DataFrame) -> str:
    return format_csv(table.replace(r"[\t\r\n]", " ", regex=True), sep="\t", na_rep="n/a")


def format_json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
