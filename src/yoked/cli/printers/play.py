"""Printers of the commands that play, prepare and solve tasks."""

import json
import math
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

lazy import pandas as pd

from yoked.api.options import Option
from yoked.cli.printers.common import print_table
from yoked.core.errors import YokedError
lazy from yoked.api.study import allocate_participants, estimate_durations
lazy from yoked.data.exporting.spreadsheet import format_csv
lazy from yoked.stimuli.duration import ASSUMPTIONS

_MAX_LIST_LENGTH = 16
_LINE_WIDTH = 88


def print_text(text: str) -> None:
    print(text)


def print_records_path(path: Path) -> None:
    print(f"Records: {path}")


def print_episode_count(episode_count: int) -> None:
    print(f"Episodes played: {episode_count}")


def print_decision_count(decision_count: int) -> None:
    print(f"Decisions shown: {decision_count}")


def print_key_instructions(_: None, *, directory: Path) -> None:
    print(f"Keys: {directory}. The agent's machine needs agent.key_secret and task.key.")


def print_study(
    blocks: pd.DataFrame,
    *,
    path: Path,
    participants: Annotated[
        int | None,
        Option("Show the allocation of participants 1 to N; by default one cycle.", metavar="N"),
    ] = None,
    is_csv: Annotated[bool, Option("Print only the allocation, as CSV.", name="csv")] = False,
) -> None:
    allocation = allocate_participants(path, participants)
    if is_csv:
        sys.stdout.buffer.write(format_csv(allocation).encode())
        return
    print_table(_blank_missing_values(blocks))
    _print_allocation(allocation)
    _print_durations(estimate_durations(path))
    print(f"{path} is ready to run.")


def _blank_missing_values(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), "")


def _print_allocation(allocation: pd.DataFrame) -> None:
    cycle_length = allocation.attrs["cycle_length"]
    if cycle_length == 1:
        print("Allocation, which is the same for all participants:")
    else:
        print(f"Allocation by the number in the id. One cycle has {cycle_length} participants:")
    print_table(_blank_missing_values(allocation))
    short_cycle_length = allocation.attrs["short_cycle_length"]
    if 1 < short_cycle_length < cycle_length:
        print(f"Every {short_cycle_length} participants balance all but positions and colours.\n")


def _print_durations(durations: pd.DataFrame) -> None:
    print("Expected minutes:")
    print(durations.to_string(index=False, float_format="{:.1f}".format), end="\n\n")
    if "visit" in durations:
        for visit, minutes in durations.groupby("visit")["minutes"].sum().items():
            print(f"Visit {visit}: about {math.ceil(minutes)} min")
    else:
        print(f"Session: about {math.ceil(durations['minutes'].sum())} min")
    print(textwrap.fill(f"This assumes {ASSUMPTIONS}.", _LINE_WIDTH), end="\n\n")


def print_system_checks(checks: pd.DataFrame) -> None:
    """Print each check, and raise a YokedError if any failed."""
    for row in checks.to_dict("records"):
        print(f"{row['status']:<8}{row['check']}: {row['found']}")
        if row["fix"]:
            print(f"{'':<8}To fix: {row['fix']}")
    if failed_names := checks["check"][checks["status"] == "failed"].tolist():
        raise YokedError(f"these checks failed: {', '.join(failed_names)}")


def print_solution(
    solution: Mapping[str, Any],
    *,
    is_json: Annotated[bool, Option("Print the full result, as JSON.", name="json")] = False,
) -> None:
    if is_json:
        print(json.dumps(solution))
        return
    for name, value in solution.items():
        if value is not None:
            print(f"{name}: {_format_value(value)}")


def _format_value(value: object) -> str:
    if isinstance(value, list):
        items = [_format_value(item) for item in value[:_MAX_LIST_LENGTH]]
        if len(value) > _MAX_LIST_LENGTH:
            items.append("...")
        return f"[{', '.join(items)}]"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "-" if value is None else str(value)
