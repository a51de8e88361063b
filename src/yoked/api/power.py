"""`yoked power`."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

lazy import pandas as pd

from yoked.api.options import (
    Argument,
    ClusterOption,
    ConfigOption,
    JobsOption,
    Option,
    OutputDirectoryOption,
    SeedOption,
    SettingValues,
    Syntax,
    document_parameters,
    make_settings_option,
)
from yoked.api.recorded_design import YokeOption, load_recorded_design
from yoked.core.arguments import check_range, parse_names
from yoked.core.errors import YokedError, format_list, make_unknown_name_error
lazy from yoked.api.fit import fit
lazy from yoked.core.files import PathLike
lazy from yoked.experiment.player_spec import route_settings
lazy from yoked.experiment.session.study import Block, Study
lazy from yoked.experiment.session.visits import includes_visit
lazy from yoked.experiment.session.worlds import make_world_factory
lazy from yoked.experiment.task import Task
lazy from yoked.experiment.tasks import get_task_type
lazy from yoked.modeling.analysis.power import Effect, Power, PowerDesign, estimate_power
lazy from yoked.modeling.inference.results import Fits
lazy from yoked.modeling.inference.sampling import SamplerSettings
lazy from yoked.modeling.models.model import Model
lazy from yoked.modeling.models.registry import build_configured_models
lazy from yoked.modeling.report.power import write_power_page
lazy from yoked.stimuli.screen_spec import check_texts

_DEFAULT_GROUP_SIZES = (10, 20, 40, 80)


@document_parameters
def power(
    task: Annotated[
        str | None, Argument("The task; optional if the study file has blocks, or with yoke.")
    ] = None,
    *,
    model: Annotated[str, Option("A model name such as kalman+EDP.")],
    effect: Annotated[
        Mapping[str, object],
        Option(
            "One parameter, and what the second group adds to it.",
            metavar="NAME=SIZE",
            syntax=Syntax.PAIR,
        ),
    ],
    out: OutputDirectoryOption,
    truth: Annotated[
        Mapping[str, object],
        Option(
            "How parameters vary between people, such as 'beta=normal(0.2,0.1)[0.03,3]'. "
            "Required for the effect's parameter; the others default to a typical value.",
            metavar="NAME=VALUE",
            syntax=Syntax.PAIRS,
            cli_default=(),
        ),
    ],
    config: ConfigOption = None,
    block: Annotated[
        int | None, Option("The number of the study's block to simulate, if its blocks differ.")
    ] = None,
    yoke: YokeOption = None,
    people: Annotated[
        str | Iterable[int], Option("Sizes of each group.", metavar="N,...")
    ] = _DEFAULT_GROUP_SIZES,
    trials: Annotated[
        str | Iterable[int], Option("Episode lengths; by default the study's.", metavar="N,...")
    ] = (),
    pool: Annotated[int, Option("People to simulate and fit, twice each for every length.")] = 100,
    simulations: Annotated[int, Option("Studies to draw from the pool.")] = 1000,
    alpha: Annotated[float, Option("The significance level of the two-sided test.")] = 0.05,
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task, and those of fit.")
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> Power:
    """Estimate the probability of detecting an effect.

    The test is a t-test between two groups, on their fitted parameters.
    """
    group_sizes = _parse_counts(people, "people")
    check_range(group_sizes, "people", 3, 1000)
    check_range([pool], "pool", 20, 10_000)
    check_range([simulations], "simulations", 100, 10_000)
    if not 0 < alpha < 1:
        raise YokedError(f"`alpha` must lie between 0 and 1, not {alpha}", parameter="alpha")
    trial_counts = _parse_counts(trials, "trials")
    if yoke is None:
        recorded_design = None
        session = _resolve_session(task, config, block, settings or {}, seed)
    elif config is not None or block is not None or trial_counts:
        raise YokedError(
            "`yoke` takes the episodes from the records, so it excludes a study file, its block "
            "and other trial counts",
            parameter="yoke",
        )
    else:
        recorded_design = load_recorded_design(yoke, task, settings or {})
        session = _Session(recorded_design.task, (), 1, dict(settings or {}))
    models = build_configured_models(
        [model], session.task, "default", session.fit_settings, SamplerSettings.model_fields
    )
    design = PowerDesign(
        task=session.task,
        schedules=session.schedules,
        episode_count=session.episode_count,
        recorded_design=recorded_design,
        model=models[0],
        effect=_parse_effect(effect, truth, models),
        distributions=truth,
        group_sizes=group_sizes,
        trial_counts=trial_counts,
        pool_size=pool,
        study_count=simulations,
        alpha=alpha,
        seed=seed,
    )
    output_directory = Path(out)

    def fit_pool(records: list[pd.DataFrame], trial_count: int) -> Fits:
        return fit(
            records,
            model=model,
            out=output_directory / f"fits-{trial_count}",
            settings=session.fit_settings,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
        ).select_latest()

    result = estimate_power(design, fit_pool)
    write_power_page(result, design, output_directory)
    return result


# NamedTuple evaluates its annotations at once; the alias keeps the import of Task lazy.
type _LazyTask = Task


class _Session(NamedTuple):
    """What each simulated player plays, and the settings that remain for the fits."""

    task: _LazyTask
    schedules: tuple[str, ...]
    episode_count: int
    fit_settings: dict[str, Any]


def _resolve_session(
    task_name: str | None,
    config_path: PathLike | None,
    block_number: int | None,
    settings: Mapping[str, Any],
    seed: int,
) -> _Session:
    """Combine the selected block of the study with all others of its task and condition."""
    study = Study.from_file(Path(config_path)) if config_path else Study()
    check_texts(study)
    if not study.blocks:
        study = study.select_task(task_name)
    block = _select_block(study, task_name, block_number)
    task_settings, fit_settings = route_settings(settings, get_task_type(block.task))
    resolved_blocks = [
        resolved_block
        for resolved_block in study.resolve_blocks(task_settings)
        if resolved_block.block.file_key == block.file_key
        and includes_visit(resolved_block.block.visits, min(block.visits, default=1))
    ]
    task, _ = make_world_factory(resolved_blocks[0].task, block.schedules, seed)
    episode_count = sum(resolved_block.block.episodes for resolved_block in resolved_blocks)
    return _Session(task, block.schedules, episode_count, fit_settings)


def _select_block(study: Study, task_name: str | None, block_number: int | None) -> Block:
    """Return the first matching block, if all matches have the same task and condition."""
    matches = [
        block
        for number, block in enumerate(study.blocks, 1)
        if task_name in (None, block.task) and block_number in (None, number)
    ]
    if len({block.file_key for block in matches}) != 1:
        raise YokedError(
            f"choose a block of the study with `block`, from 1 to {len(study.blocks)}",
            parameter="block",
        )
    return matches[0]


def _parse_effect(
    effect: Mapping[str, object], distributions: Mapping[str, object], models: list[Model]
) -> Effect:
    valid_names = [parameter.name for parameter in models[0].fitted_parameters]
    for name in [*distributions, *effect]:
        if name not in valid_names:
            raise make_unknown_name_error("parameter", name, valid_names)
    if len(models) != 1 or len(effect) != 1 or not effect.keys() <= distributions.keys():
        raise YokedError(
            "name one model, one --effect such as phi=0.5, and how that parameter varies between "
            "people, as in --truth 'phi=normal(1,0.7)'"
        )
    ((name, value),) = effect.items()
    try:
        size = float(str(value))
    except ValueError:
        size = math.nan
    if not math.isfinite(size):
        raise YokedError(
            f"the size in `effect` must be a finite number, not {value!r}", parameter="effect"
        )
    return Effect(name, size, str(value))


def _parse_counts(values: str | Iterable[int], parameter: str) -> list[int]:
    """Return the distinct integers in `values`, in ascending order."""
    texts = parse_names(values)
    try:
        return sorted({int(text) for text in texts})
    except ValueError:
        raise YokedError(
            f"`{parameter}` takes whole numbers, such as 20,40, not {format_list(texts)}",
            parameter=parameter,
        ) from None
