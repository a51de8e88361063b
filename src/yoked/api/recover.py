"""`yoked recover`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import (
    Argument,
    ClusterOption,
    JobsOption,
    ModelsOption,
    Option,
    OutputDirectoryOption,
    PriorsOption,
    SeedOption,
    SettingValues,
    Syntax,
    document_parameters,
    make_settings_option,
)
from yoked.api.recorded_design import YokeOption, load_recorded_design
from yoked.core.arguments import check_range, parse_names
from yoked.core.errors import YokedError, make_unknown_name_error
lazy from yoked.api.fit import fit
lazy from yoked.experiment.player_spec import route_settings
lazy from yoked.experiment.randomness import resolve_seed
lazy from yoked.experiment.tasks import get_task_type
lazy from yoked.modeling.analysis.recovery import Recovery, estimate_recovery
lazy from yoked.modeling.inference.results import Fits
lazy from yoked.modeling.inference.sampling import SamplerSettings
lazy from yoked.modeling.models.model import Model
lazy from yoked.modeling.models.registry import build_configured_models
lazy from yoked.modeling.report.validation import write_recovery_page

_MAX_PLAYER_COUNT = 100_000
_MAX_EPISODE_COUNT = 10_000


@document_parameters
def recover(
    task: Annotated[
        str | None, Argument("The task; by default that of the yoked records, or else restless.")
    ] = None,
    *,
    model: ModelsOption,
    out: OutputDirectoryOption,
    players: Annotated[int, Option("Simulated players per model.")] = 50,
    episodes: Annotated[int, Option("Episodes per player.")] = 1,
    truth: Annotated[
        Mapping[str, object] | None,
        Option(
            "True values instead of draws from the priors: a number, or a distribution with "
            "optional limits, such as 'beta=normal(0.2,0.1)[0.03,3]'.",
            metavar="NAME=VALUE",
            syntax=Syntax.PAIRS,
        ),
    ] = None,
    yoke: YokeOption = None,
    priors: PriorsOption = "default",
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task, and those of fit.")
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> Recovery:
    """Check that known parameters and models are recovered.

    Simulate players from each model, fit every model to all of them, and write a report.
    """
    check_range([players], "players", 1, _MAX_PLAYER_COUNT)
    check_range([episodes], "episodes", 1, _MAX_EPISODE_COUNT)
    if yoke is not None and episodes != 1:
        raise YokedError(
            "`episodes` cannot be set for yoked records, which have their own", parameter="episodes"
        )
    if yoke is None:
        recorded_design = None
        task_type = get_task_type("restless" if task is None else task)
        task_settings, fit_settings = route_settings(settings or {}, task_type)
        configured_task = task_type.parse(task_settings)
    else:
        fit_settings = dict(settings or {})
        recorded_design = load_recorded_design(yoke, task, fit_settings)
        configured_task = recorded_design.task
    model_names = parse_names(model)
    models = build_configured_models(
        model_names, configured_task, priors, fit_settings, SamplerSettings.model_fields
    )
    distributions = truth or {}
    _check_truth_names(distributions, models)
    output_directory = Path(out)

    def fit_models(records: list[pd.DataFrame]) -> Fits:
        return fit(
            records,
            model=model_names,
            out=output_directory / "recovery-fits",
            priors=priors,
            settings=fit_settings,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
        ).select_latest()

    recovery = estimate_recovery(
        models,
        configured_task,
        distributions,
        players,
        resolve_seed(seed),
        fit_models,
        episode_count=episodes,
        recorded_design=recorded_design,
    )
    write_recovery_page(recovery, seed, output_directory, is_yoked=yoke is not None)
    return recovery


def _check_truth_names(names: Iterable[str], models: list[Model]) -> None:
    valid_names = dict.fromkeys(
        parameter.name for model in models for parameter in model.fitted_parameters
    )
    for name in names:
        if name not in valid_names:
            raise make_unknown_name_error("`truth` parameter", name, valid_names, parameter="truth")
