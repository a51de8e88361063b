"""`yoked sweep`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import (
    ClusterOption,
    JobsOption,
    Option,
    OutputDirectoryOption,
    RecipeOption,
    SettingValues,
    Syntax,
    TaskArgument,
    document_parameters,
    make_settings_option,
)
lazy from yoked.agents.networks.sweep import find_published_regret_rate, plan_sweep, run_sweep
lazy from yoked.core.files import PathLike
lazy from yoked.data.loading import Records
lazy from yoked.executors import open_executor
lazy from yoked.modeling.analysis.measures import summarize_records
lazy from yoked.modeling.report.sweep import write_sweep_page


@document_parameters
def sweep(
    task: TaskArgument = "restless",
    *,
    out: OutputDirectoryOption,
    recipe: RecipeOption = "fast",
    seeds: Annotated[int, Option("Networks per variant.")] = 3,
    seed: Annotated[int, Option("The first network's seed.")] = 0,
    vary: Annotated[
        Mapping[str, str | Iterable[object]] | None,
        Option(
            "Values of recipe settings, all of whose combinations are trained. By default the "
            "24 architectures: cell, noise, loss and entropy.",
            metavar="KEY=A,B",
            syntax=Syntax.PAIRS,
        ),
    ] = None,
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task and the recipe.")
    ] = None,
    episodes: Annotated[int, Option("Test episodes per network.")] = 200,
    schedule: Annotated[
        Sequence[PathLike],
        Option(
            "Walks to test on, with shuffled arms, instead of generated worlds.",
            metavar="CSV",
            syntax=Syntax.PATHS,
        ),
    ] = (),
    people: Annotated[
        Records | None,
        Option(
            "Records whose mean regret is plotted as the human level. Without them, that level "
            "is plotted only for the three published walks.",
            metavar="RECORDS",
            syntax=Syntax.PATHS,
        ),
    ] = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> pd.DataFrame:
    """Train and test variants of a network.

    All variants are tested on the same worlds, and reported in `sweep.html`. A repeated call
    trains only the missing networks.

    Returns
    -------
    DataFrame
        One row per network.
    """
    output_directory = Path(out).absolute()
    settings = settings or {}
    sweep_jobs = plan_sweep(
        task,
        recipe,
        settings,
        vary,
        output_directory=output_directory,
        first_seed=seed,
        network_count=seeds,
        episode_count=episodes,
        schedules=schedule,
        summarize_records=summarize_records,
    )
    if people is None:
        human_regret_rate = find_published_regret_rate(sweep_jobs, schedule)
    else:
        human_regret_rate = float(summarize_records(people)["regret_rate"].mean())
    with open_executor(jobs, cluster, output_directory) as executor:
        result = run_sweep(sweep_jobs, executor, human_regret_rate)
    write_sweep_page(
        result.networks,
        output_directory,
        human_regret=result.human_regret,
        recipe_name=recipe,
        episode_count=episodes,
        has_schedules=bool(schedule),
        settings=settings,
    )
    return result.networks
