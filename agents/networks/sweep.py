"""Training variants of a recipe, and testing them all on the same worlds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from yoked.agents.networks.checkpoint import Checkpoint
from yoked.agents.networks.player import NetworkPlayer
from yoked.agents.networks.profiles import get_training_profile
from yoked.agents.networks.training import TrainingRun
from yoked.core.arguments import parse_names
from yoked.core.errors import YokedError
from yoked.core.executor import Executor
from yoked.core.files import PathLike, encode_file_name
from yoked.experiment.plan import Plan
from yoked.experiment.session.worlds import make_world_factory
from yoked.experiment.simulation import simulate_plan

MAX_VARIANT_COUNT = 1000
_COUNT_COLUMNS = ["episodes", "decisions", "missed", "unfinished"]
_ENTROPY_SCHEDULES: dict[str, dict[str, Any]] = {
    "none": {"entropy": 0, "final_entropy": 0},
    "0.05": {"entropy": 0.05, "final_entropy": 0.05},
    "falling": {"entropy": 1, "final_entropy": 0},
}
_DEFAULT_GRID = {
    "cell": ["lstm", "rnn"],
    "noise": ["0.5", "0"],
    "loss": ["a2c", "reinforce"],
    "entropy": list(_ENTROPY_SCHEDULES),
}

type Grid = Mapping[str, str | Iterable[object]]
"""The values of each varied setting, as a list or as comma-separated text."""


class Variant(NamedTuple):
    labels: dict[str, str]
    """The value of each varied setting, as the results show it."""
    overrides: dict[str, Any]

    @property
    def name(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.labels.items())

    @property
    def directory_name(self) -> str:
        return encode_file_name(self.name.replace(", ", "+").replace("=", "-"))


@dataclass(frozen=True)
class SweepJob:
    variant: Variant
    training_run: TrainingRun
    test_plan: Plan
    summarize_records: Callable[[Iterable[pd.DataFrame]], pd.DataFrame]
    """Returns one row of measures per player, as `yoked.summary` does."""

    def __str__(self) -> str:
        return self.variant.name


class SweepResult(NamedTuple):
    networks: pd.DataFrame
    """One row per network: `variant`, the varied settings, `seed`, and then the measures."""
    human_regret: float | None
    """The human regret in an episode as long as the networks', without misses."""


def list_variants(grid: Grid | None) -> list[Variant]:
    """Return every combination of the values in `grid`; by default, the 24 architectures."""
    values = {key: parse_names(names) for key, names in (grid or _DEFAULT_GRID).items()}
    combinations = list(product(*values.values()))
    if not 1 <= len(combinations) <= MAX_VARIANT_COUNT:
        raise YokedError(
            f"a sweep has 1 to {MAX_VARIANT_COUNT:,} variants, not {len(combinations):,}"
        )
    variants = []
    for combination in combinations:
        labels = dict(zip(values, combination, strict=True))
        overrides = labels if grid else labels | _ENTROPY_SCHEDULES[labels["entropy"]]
        variants.append(Variant(labels, overrides))
    return variants


def plan_sweep(
    task_name: str,
    recipe_name: str,
    settings: Mapping[str, Any],
    grid: Grid | None,
    *,
    output_directory: Path,
    first_seed: int,
    network_count: int,
    episode_count: int,
    schedules: Sequence[PathLike],
    summarize_records: Callable[[Iterable[pd.DataFrame]], pd.DataFrame],
) -> list[SweepJob]:
    """Return one job per variant, each with `network_count` networks.

    Parameters
    ----------
    settings
        The settings of the task and the recipe that all variants share.
    episode_count, schedules
        The number of test episodes per network, and any files that supply their payoffs.
    """
    jobs = []
    for variant in list_variants(grid):
        training_run = TrainingRun.from_settings(
            task_name,
            recipe_name,
            {**settings, **variant.overrides},
            output_path=output_directory / "networks" / variant.directory_name,
            first_seed=first_seed,
            network_count=network_count,
        )
        test_task, make_world = make_world_factory(training_run.task, schedules, first_seed)
        test_plan = Plan(
            test_task, make_world, first_seed, episode_count, id=variant.name, group=variant.name
        )
        jobs.append(SweepJob(variant, training_run, test_plan, summarize_records))
    return jobs


def find_published_regret_rate(
    jobs: Sequence[SweepJob], schedules: Sequence[PathLike]
) -> float | None:
    """Return the regret per trial of people on the test task and `schedules`, if it is known."""
    task = jobs[-1].test_plan.task
    find_regret_rate = get_training_profile(task).find_human_regret_rate
    return None if find_regret_rate is None else find_regret_rate(task, schedules)


def run_sweep(
    jobs: Sequence[SweepJob], executor: Executor, human_regret_rate: float | None
) -> SweepResult:
    """Train the networks that are missing, and test all of them."""
    networks = pd.concat(executor.run_jobs(_run_job, jobs, "Sweeping"), ignore_index=True)
    human_regret = None
    if human_regret_rate is not None and "regret" in networks:
        episode_length = float((networks["regret"] / networks["regret_rate"]).mean())
        human_regret = human_regret_rate * episode_length
    networks = networks.drop(columns=["reward_rate", "regret_rate"], errors="ignore")
    return SweepResult(networks, human_regret)


def _run_job(job: SweepJob) -> pd.DataFrame:
    _check_existing_checkpoints(job.training_run)
    job.training_run.train_missing_networks()
    rows = []
    for seed, path in job.training_run.checkpoint_paths.items():
        summary = job.summarize_records(simulate_plan(job.test_plan, NetworkPlayer(path)))
        means = summary.drop(columns=_COUNT_COLUMNS).mean(numeric_only=True).dropna()
        rows.append({"variant": job.variant.name, **job.variant.labels, "seed": seed, **means})
    return pd.DataFrame(rows)


def _check_existing_checkpoints(training_run: TrainingRun) -> None:
    for path in filter(Path.exists, training_run.checkpoint_paths.values()):
        checkpoint = Checkpoint.from_file(path)
        if checkpoint.task != training_run.task or checkpoint.recipe != training_run.recipe:
            raise YokedError(
                f"{path.parent} holds networks of other settings; give another `out`",
                parameter="out",
            )
