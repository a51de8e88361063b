"""The replication of Tuzsus et al. (2024), from its participants' data and retrained networks."""

from collections.abc import Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from yoked.api.activity import activity
from yoked.api.check import check
from yoked.api.fit import fit
from yoked.api.import_records import import_records
from yoked.api.recover import recover
from yoked.api.run import run
from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.data.datasets import DATASETS, download
from yoked.data.loading import load
from yoked.data.storage import tables
from yoked.experiment.plan import make_records_path
from yoked.experiment.randomness import derive_seed
from yoked.modeling.analysis.activity import Activity
from yoked.modeling.analysis.checks import summarize_checks
from yoked.modeling.analysis.comparison import Comparison
from yoked.modeling.analysis.recovery import Recovery
from yoked.modeling.report.activity import plot_activity
from yoked.modeling.report.comparison import write_report
from yoked.modeling.report.page import Page
from yoked.modeling.report.validation import plot_checks, plot_recovery
from yoked.replication.published import MODEL, RECOVERY_TRUTH, make_verdict_table

logger = get_logger(__name__)

_DATASET = "tuzsus2024"
_BASELINE_EPISODE_COUNT = 4


class _Workload(NamedTuple):
    models: str
    network_count: int
    recovered_player_count: int
    simulation_count: int


_FULL_WORKLOAD = _Workload(
    models="all", network_count=20, recovered_player_count=100, simulation_count=500
)
_QUICK_WORKLOAD = _Workload(
    models="delta,kalman,kalman+DP,kalman+EDP",
    network_count=6,
    recovered_player_count=25,
    simulation_count=50,
)


class _Simulator(NamedTuple):
    """Plays the study's schedules, reusing any records of an interrupted replication."""

    schedule_paths: Sequence[Path]
    output_directory: Path
    seed: int

    def simulate_group(
        self, group: str, player: str, episode_count: int, **run_options: Any
    ) -> list[Path]:
        """Return one records file per schedule, each with `episode_count` episodes."""
        directory = self.output_directory / "records" / f"seed-{self.seed}-{episode_count}-runs"
        records_paths = []
        for number, schedule_path in enumerate(self.schedule_paths, 1):
            player_id = f"{group}-walk{number}"
            records_path = make_records_path(directory, "restless", player_id, "", tables.SUFFIX)
            if not records_path.exists():
                run(
                    "restless",
                    player=player,
                    out=directory,
                    id=player_id,
                    group=group,
                    episodes=episode_count,
                    seed=derive_seed(self.seed, player_id),
                    schedule=schedule_path,
                    shuffle_arms=True,
                    **run_options,
                )
            records_paths.append(records_path)
        return records_paths


def replicate_restless(
    output_directory: Path,
    data_directory: Path | None,
    is_quick: bool,
    seed: int,
    jobs: int | None,
    cluster: str | None,
) -> pd.DataFrame:
    """Repeat the study's analyses, write `report.html`, and return one row per published result."""
    workload = _QUICK_WORKLOAD if is_quick else _FULL_WORKLOAD
    choices_path, *schedule_paths = _find_data_files(data_directory)
    fit_options: dict[str, Any] = {
        "priors": "paper",
        "seed": seed,
        "jobs": jobs,
        "cluster": cluster,
    }

    _log_step(1, "importing the participants' choices, and simulating on their three schedules")
    participant_records = _import_participants(choices_path)
    simulator = _Simulator(schedule_paths, output_directory, seed)
    network_paths = simulator.simulate_group(
        "networks", "rnn", workload.network_count, settings={"activity": True}
    )
    baseline_paths = simulator.simulate_group("explorer", "rnn:explorer", _BASELINE_EPISODE_COUNT)
    baseline_paths += simulator.simulate_group(
        "optimal", "optimal", _BASELINE_EPISODE_COUNT, individual="optimal"
    )

    _log_step(2, "fitting the models")
    fits = fit(
        [participant_records, *network_paths],
        model=workload.models,
        out=output_directory / "fits",
        **fit_options,
    ).select_latest()
    baseline_fits = fit(
        baseline_paths,
        model=f"kalman+DP,{MODEL}",
        out=output_directory / "fits-beside",
        **fit_options,
    ).select_latest()
    comparison = Comparison.from_fits([fits, baseline_fits], [MODEL])

    _log_step(3, "parameter recovery")
    recovery = recover(
        model=MODEL,
        out=output_directory / "recovery",
        players=workload.recovered_player_count,
        truth=RECOVERY_TRUTH,
        **fit_options,
    )

    _log_step(4, "predictive checks")
    checks = check(fits, model=MODEL, simulations=workload.simulation_count, seed=seed, jobs=jobs)

    _log_step(5, "hidden activity, and the report")
    network_activity = activity(network_paths)
    verdicts = make_verdict_table(comparison, recovery, summarize_checks(checks), network_activity)
    page = _make_page(verdicts, recovery, checks, network_activity, workload)
    write_report(comparison, output_directory, page)
    return verdicts


def _make_page(
    verdicts: pd.DataFrame,
    recovery: Recovery,
    checks: pd.DataFrame,
    network_activity: Activity,
    workload: _Workload,
) -> Page:
    """Return the contents that the replication adds to the comparison report."""
    return Page(
        template_name="restless",
        command="replicate restless",
        figures=plot_recovery(recovery) | plot_checks(checks) | plot_activity(network_activity),
        tables={
            "verdicts": verdicts,
            "recovery": recovery.recovery,
            "checks": checks,
            "decoding": network_activity.decoding,
        },
        context={
            "verdicts": verdicts,
            "recovery": recovery.recovery,
            "checks": summarize_checks(checks),
            "activity": network_activity,
            "credit": DATASETS[_DATASET].credit,
            "is_quick": workload is _QUICK_WORKLOAD,
            "network_count": workload.network_count,
            "recovered_player_count": workload.recovered_player_count,
            "simulation_count": workload.simulation_count,
        },
    )


def _log_step(step_number: int, description: str) -> None:
    logger.info("Step %d of 5: %s.", step_number, description)


def _find_data_files(data_directory: Path | None) -> list[Path]:
    """Return the file of choices and the three schedules, downloading them if necessary."""
    if data_directory is None:
        return download(_DATASET)
    paths = [data_directory / Path(name).name for name in DATASETS[_DATASET].files]
    for path in paths:
        if not path.exists():
            raise YokedError(f"{path} is missing; `yoked datasets {_DATASET}` downloads the files")
    return paths


def _import_participants(choices_path: Path) -> pd.DataFrame:
    columns = {"player": "vp", "payoffs": "reward_b1,reward_b2,reward_b3,reward_b4"}
    # The import report is of no interest for this fixed file.
    with redirect_stderr(StringIO()):
        records = import_records(
            choices_path, task="restless", columns=columns, group="people", where="study=chakroun"
        )
    return load(records)
