"""The option `yoke` of `recover` and `power`, which takes the design from records."""

from collections.abc import Mapping
from typing import Annotated, Any

lazy import pandas as pd

from yoked.api.options import Option, Syntax
from yoked.core.errors import YokedError, format_list
lazy from yoked.core.logs import get_logger
lazy from yoked.data.loading import Records, load_one_task
lazy from yoked.data.schema import UNIT_COLUMNS
lazy from yoked.experiment.player_spec import route_settings
lazy from yoked.experiment.tasks import parse_recorded_task
lazy from yoked.modeling.analysis.simulated_players import RecordedDesign

type YokeOption = Annotated[
    Records | None,
    Option(
        "Records whose sessions the simulated players repeat, with their task, settings, forced "
        "trials, offers, misses and any recorded payoffs.",
        metavar="RECORDS",
        syntax=Syntax.PATHS,
        python_help="Also DataFrames.",
    ),
]


def load_recorded_design(
    records: Records, task_name: str | None, settings: Mapping[str, Any]
) -> RecordedDesign:
    """Return the sessions that have the most frequent task settings in `records`.

    `settings` are those of the command, which must not include any of the task.
    """
    task_records = load_one_task(records, task_name, "its name after the command")
    sessions = [session for _, session in task_records.groupby(UNIT_COLUMNS, sort=False)]
    session_settings = pd.Series([session["settings"].iloc[0] for session in sessions])
    common_settings = session_settings.mode().iloc[0]
    task = parse_recorded_task(task_records["task"].iloc[0], common_settings)
    task_settings, _ = route_settings(settings, type(task))
    if task_settings:
        raise YokedError(
            f"`yoke` takes the task's settings from the records; do not set "
            f"{format_list(task_settings)}",
            parameter="yoke",
        )
    matches = [session for session in sessions if (session["settings"] == common_settings).all()]
    if not matches:
        raise YokedError(
            "in the records of `yoke`, players have several task settings; record them as "
            "different conditions",
            parameter="yoke",
        )
    if len(matches) < len(sessions):
        get_logger(__name__).warning(
            f"The sessions differ in their task settings. Only the {len(matches)} of "
            f"{len(sessions)} with the most frequent settings are repeated: {common_settings}"
        )
    return RecordedDesign(task, matches)
