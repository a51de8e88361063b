"""`yoked replay`."""

from typing import Annotated

from yoked.api.options import (
    Option,
    RecordsArgument,
    SettingValues,
    SpeedOption,
    document_parameters,
    make_settings_option,
)
from yoked.core.arguments import parse_names
from yoked.core.errors import YokedError, format_list
lazy from yoked.data.loading import filter_rows, list_record_files, load
lazy from yoked.stimuli.playback import play_back_records


@document_parameters
def replay(
    records: RecordsArgument,
    *,
    players: Annotated[str | None, Option("The players to show.", metavar="ID,...")] = None,
    speed: SpeedOption = 1.0,
    settings: Annotated[SettingValues, make_settings_option("Changes to the timeline.")] = None,
) -> int:
    """Show a recorded session on the participant's screen.

    A session that was played on the screen keeps its timeline and layout.

    Returns
    -------
    int
        The number of decisions shown.
    """
    selected_records = load(records)
    if players is not None:
        selected_records = filter_rows(selected_records, "player", parse_names(players))
    elif selected_records["player"].nunique() > 1:
        player_ids = format_list(selected_records["player"].unique(), 8)
        raise YokedError(f"choose with `players` among {player_ids}", parameter="players")
    play_back_records(selected_records, list_record_files(records), settings or {}, speed)
    return len(selected_records)
