"""Printers of the commands that fit, compare and validate models."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

lazy import pandas as pd

from yoked.cli.printers.common import print_report_path, print_table
from yoked.core.errors import YokedError
lazy from yoked.modeling.analysis.checks import summarize_checks
lazy from yoked.modeling.analysis.comparison import Comparison
lazy from yoked.modeling.analysis.power import Power
lazy from yoked.modeling.analysis.recovery import Recovery
lazy from yoked.modeling.analysis.shadowing import Shadowing
lazy from yoked.modeling.inference.results import Fits
lazy from yoked.modeling.report.findings import list_caveats, list_findings

_MAX_MODEL_COUNT = 5
_MODEL_COLUMNS = ["group", "model", "waic", "waic_chance", "waic_difference", "unconverged"]


def print_convergence(fits: Fits, *, out: Path) -> None:
    """Print how many fits converged, and raise a YokedError if none did."""
    scores = fits.scores
    converged_count = scores["converged"].sum()
    message = f"{converged_count} of {len(scores)} fits converged."
    if converged_count < len(scores):
        message += " scores.csv gives the problem of each other one."
    print(message)
    print(f"Fits: {out}")
    if not converged_count:
        raise YokedError(f"no fit converged; the first: {scores['problem'].iloc[0]}")


def print_comparison(comparison: Comparison, *, out: Path) -> None:
    print(f"Medians over individuals (reward and regret per {comparison.span.rate_unit}):")
    for model, model_rows in comparison.groups.groupby("model", sort=False):
        medians = model_rows.pivot_table("median", "group", "measure", sort=False)
        medians = medians.rename_axis(index=str(model) or "behaviour", columns=None)
        print_table(medians.reset_index(allow_duplicates=True))
    if len(comparison.models):
        best_models = comparison.models.groupby("group", sort=False).head(_MAX_MODEL_COUNT)
        print_table(best_models[_MODEL_COLUMNS])
    print(*list_findings(comparison), *list_caveats(comparison), sep="\n")
    print()
    print_report_path(out / "report.html")


def print_demo(comparison: Comparison, *, out: Path) -> None:
    print_comparison(comparison, out=out)
    arguments = "run restless --player human --id me --out records"
    if find_spec("psychopy"):
        program = "yoked" if shutil.which("yoked") else f"{shlex.quote(sys.executable)} -m yoked"
        print(f"Play it yourself: {program} {arguments}")
    else:
        print(f"Play it yourself: yoked {arguments}")


def print_predictive_checks(checks: pd.DataFrame, *, out: Path) -> None:
    print_table(summarize_checks(checks))
    print_report_path(out / "checks.html")


def print_recovery(result: Recovery, *, out: Path) -> None:
    print_table(result.recovery)
    if len(result.confusion) > 1:
        print_table(result.confusion)
    print_report_path(out / "recovery.html")


def print_shadowing(result: Shadowing, *, out: Path) -> None:
    print_table(result.groups.pivot_table("mean", ["group", "agent"], "measure").reset_index())
    print_report_path(out / "shadow.html")


def print_replication(verdicts: pd.DataFrame, *, out: Path) -> None:
    print_table(verdicts.drop(columns=["topic", "rule", "claim", "found"], errors="ignore"))
    print_report_path(out / "report.html")


def print_power(result: Power, *, out: Path) -> None:
    print_table(result.recovery[["trials", "parameter", "players", "correlation", "coverage_90"]])
    print_table(result.power)
    print_report_path(out / "power.html")
