"""`yoked fit`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import (
    ClusterOption,
    HierarchicalOption,
    JobsOption,
    ModelsOption,
    Option,
    PriorsOption,
    RecordsArgument,
    SeedOption,
    SettingValues,
    Syntax,
    TaskFilterOption,
    document_parameters,
    make_settings_option,
)
from yoked.core.arguments import parse_names
from yoked.core.errors import YokedError
lazy from yoked.core.files import PathLike
lazy from yoked.data.blinding import has_blinded_conditions, rename_conditions
lazy from yoked.data.importing.participants import Participants, ParticipantTable, join_participants
lazy from yoked.data.importing.unblinding import names_conditions, resolve_conditions
lazy from yoked.data.loading import filter_rows, load_one_task
lazy from yoked.executors import open_executor
lazy from yoked.modeling.inference.pipeline import FitOptions, plan_fits, run_fit_plan
lazy from yoked.modeling.inference.results import Fits

_COVARIATE_USAGE = "covariates need both --hierarchical and their names in --covariates"


@document_parameters
def fit(
    records: RecordsArgument,
    *,
    model: ModelsOption,
    out: Annotated[
        PathLike,
        Option(
            "The directory of fits. Existing fits are not repeated, and stay in its tables unless "
            "the same model is fitted to the same player again, or their data changed.",
            metavar="DIR",
            syntax=Syntax.PATH,
        ),
    ],
    task: TaskFilterOption = None,
    players: Annotated[
        str | Iterable[str] | None, Option("Fit only these players.", metavar="ID,...")
    ] = None,
    groups: Annotated[
        str | Iterable[str] | None, Option("Fit only these groups.", metavar="NAME,...")
    ] = None,
    hierarchical: HierarchicalOption = False,
    covariates: Annotated[
        str | Iterable[str],
        Option("For a hierarchical fit: columns with one number per player.", metavar="NAME,..."),
    ] = (),
    participants: Annotated[
        Participants | None,
        Option(
            "A table with covariates that the records lack, or that names blinded conditions in "
            "the columns player, visit and condition, or player, visit1, visit2 and so on.",
            metavar="FILE",
            syntax=Syntax.PATH,
            python_help="Also a DataFrame.",
        ),
    ] = None,
    priors: PriorsOption = "default",
    settings: Annotated[
        SettingValues,
        make_settings_option(
            "For a parameter: a number to fix it, a prior such as normal(0,5), or fit. "
            "Also the sampler's settings."
        ),
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> Fits:
    """Fit cognitive models to records with Stan."""
    selected_records = load_one_task(records, task)
    if groups is not None:
        selected_records = filter_rows(selected_records, "group", parse_names(groups))
    if players is not None:
        selected_records = filter_rows(selected_records, "player", parse_names(players))
    covariate_names = parse_names(covariates)
    if covariate_names and not hierarchical:
        raise YokedError(_COVARIATE_USAGE)
    if participants is not None:
        selected_records = _apply_participants(selected_records, participants, covariate_names)
    options = FitOptions(
        model_names=parse_names(model),
        priors=priors,
        settings=settings or {},
        seed=seed,
        is_hierarchical=hierarchical,
        covariate_names=covariate_names,
    )
    plan = plan_fits(selected_records, options, Path(out))
    with open_executor(jobs, cluster, plan.output_directory) as executor:
        return run_fit_plan(plan, executor)


def _apply_participants(
    records: pd.DataFrame, participants: Participants, covariate_names: list[str]
) -> pd.DataFrame:
    """Name the blinded conditions if `participants` can, and add its covariates."""
    table = ParticipantTable(participants)
    is_blinded = has_blinded_conditions(records)
    has_conditions = names_conditions(table)
    if not (covariate_names or is_blinded or has_conditions):
        raise YokedError(_COVARIATE_USAGE)
    if not covariate_names or (is_blinded and has_conditions):
        records = rename_conditions(records, resolve_conditions([records], table))
    return join_participants(records, table, covariate_names) if covariate_names else records
