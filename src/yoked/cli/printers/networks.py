"""Printers of the commands that train and analyse networks."""

from pathlib import Path

lazy import pandas as pd

from yoked.cli.printers.common import print_report_path, print_table
lazy from yoked.modeling.analysis.activity import Activity
lazy from yoked.modeling.report.sweep import summarize_sweep


def print_run_command(_: list[Path], *, task: str, out: Path) -> None:
    print(f"Trained. Play with: yoked run {task} --player rnn:{out}")


def print_sweep(networks: pd.DataFrame, *, out: Path) -> None:
    print_table(summarize_sweep(networks))
    print_report_path(out / "sweep.html")


def print_activity(activity: Activity, *, out: Path) -> None:
    print_table(activity.decoding)
    print_table(activity.results)
    print_report_path(out / "activity.html")
