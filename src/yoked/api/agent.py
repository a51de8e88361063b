"""`yoked agent`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from yoked.api.options import (
    AGENT_NAMES,
    Argument,
    KeysOption,
    Option,
    OptionalSeedOption,
    SettingValues,
    TimeoutOption,
    document_parameters,
    make_settings_option,
)
from yoked.experiment.remote.address import DEFAULT_ADDRESS, DEFAULT_TIMEOUT
lazy from yoked.api.players import build_agent, resolve_player
lazy from yoked.experiment.player import Player
lazy from yoked.experiment.randomness import resolve_seed
lazy from yoked.experiment.remote.client import play_remote_task
lazy from yoked.experiment.remote.sockets import open_agent_socket

_MAX_DESCRIPTION_LENGTH = 200


@document_parameters
def agent(
    player: Annotated[str | Player, Argument(f"{AGENT_NAMES}.", python_help="Also a Player.")],
    *,
    connect: Annotated[str, Option("The task's address.", metavar="ADDRESS")] = DEFAULT_ADDRESS,
    seed: OptionalSeedOption = None,
    settings: Annotated[SettingValues, make_settings_option("Settings of the player.")] = None,
    timeout: TimeoutOption = DEFAULT_TIMEOUT,
    keys: KeysOption = None,
) -> int:
    """Play a task that `yoked run --player zmq` offers.

    The task's journal stores the agent's name, settings and seed.

    Returns
    -------
    int
        The number of episodes played.
    """
    seed = resolve_seed(seed)
    settings = settings or {}
    assignments = [f"{key}={value}" for key, value in settings.items()]
    description = " ".join([resolve_player(player).name, f"seed={seed}", *assignments])
    if isinstance(player, str):
        player = build_agent(player, settings)
    key_directory = Path(keys) if keys else None
    with closing(player), open_agent_socket(connect, key_directory) as socket:
        return play_remote_task(
            socket, player, description[-_MAX_DESCRIPTION_LENGTH:], seed, timeout
        )
