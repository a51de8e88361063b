"""Printers of the commands that summarise, export and download records."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import Option
from yoked.cli.printers.common import print_table
lazy from yoked.data.exporting.spreadsheet import format_csv

_MAX_PLAYER_COUNT = 40
_MAX_CELL_WIDTH = 24


def print_export_path(path: Path) -> None:
    print(f"Exported: {path}")


def print_row_count(table: pd.DataFrame, *, out: Path) -> None:
    print(f"{len(table)} rows: {out}")


def print_participants(table: pd.DataFrame, *, csv: Path | None) -> None:
    if csv is not None:
        print_row_count(table, out=csv)
        return
    index_columns = [name for name in ("player", "visit") if name in table]
    cells = table.set_index(index_columns).astype("str").fillna("–")
    line_width = shutil.get_terminal_size().columns
    print(cells.to_string(line_width=line_width, max_colwidth=_MAX_CELL_WIDTH, sparsify=False))


def print_summary(
    players: pd.DataFrame,
    *,
    is_csv: Annotated[
        bool, Option("Print one row per player and condition, as CSV.", name="csv")
    ] = False,
) -> None:
    if is_csv:
        sys.stdout.buffer.write(format_csv(players).encode())
        return
    label_columns = [name for name in ("task", "group") if name in players]
    if players["condition"].any():
        label_columns.append("condition")
    measure_columns = list(players.select_dtypes("number").dropna(axis=1, how="all").columns)
    if len(players) <= _MAX_PLAYER_COUNT:
        suffixes = players["unfinished"].map({True: " (unfinished)", False: ""})
        table = players[["player", *label_columns, *measure_columns]]
        print_table(table.assign(player=players["player"] + suffixes))
    if len(players) > 1:
        _print_group_means(players, label_columns, measure_columns)
    print("Rates of reward and regret are per answered trial, or in patch per second.")
    if "free_decisions" in players:
        print("Forced trials count only in decisions, missed and reward.")


def _print_group_means(
    players: pd.DataFrame, label_columns: list[str], measure_columns: list[str]
) -> None:
    # Sums depend on episode lengths and misses, so groups are shown by their rates.
    mean_columns = [name for name in measure_columns if name not in ("reward", "regret")]
    groups = players.groupby(label_columns, sort=False)
    means = groups[mean_columns].mean()
    means.insert(0, "players", groups.size())
    if players["unfinished"].any():
        means.insert(1, "unfinished", groups["unfinished"].sum())
    print("Means over players (--csv lists each):")
    print_table(means.reset_index())


def print_datasets(datasets: pd.DataFrame) -> None:
    for dataset in datasets.to_dict("records"):
        print(f"{dataset['name']}: {dataset['content']}")
        print(f"  Credit: {dataset['credit']}")
        file_argument = "FILE"
        if paths := dataset.get("paths"):
            file_argument = shlex.quote(str(paths[0]))
            for path in paths:
                print(f"  Saved:  {path}")
        elif dataset["downloads"]:
            print(f"  Get it: yoked datasets {dataset['name']}")
        else:
            print(f"  Get it: {dataset['source']}")
        print(f"  Import: yoked import {file_argument} {dataset['options']}\n")
