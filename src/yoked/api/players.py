"""The registry of players. Those with heavy dependencies are imported only when they are built."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from yoked.agents import heuristics
from yoked.agents.solvers.base import SolverSettings
from yoked.agents.solvers.gittins import GittinsSettings
from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.core.registry import Registry
from yoked.core.settings import Settings
from yoked.experiment.player import Player
from yoked.experiment.player_spec import (
    PlayerArguments,
    PlayerSpec,
    ResolvedPlayer,
    check_setting_names,
)
lazy from yoked.agents.networks.player import NetworkPlayer
lazy from yoked.agents.optimal import OptimalPlayer
lazy from yoked.modeling.inference.posterior_player import build_model_player

_TASK_PREFIX_PATTERN = r"\s*[\w-]+\s*="


class NetworkSettings(Settings):
    activity: bool = False
    """Whether to save the hidden units' activity in a file beside the records."""


def _build_optimal_player(arguments: PlayerArguments) -> Player:
    return OptimalPlayer(arguments.settings)


def _build_network_player(arguments: PlayerArguments) -> Player:
    is_bundled = arguments.detail in ("", "explorer")
    source = arguments.detail if is_bundled else Path(arguments.detail).expanduser()
    return NetworkPlayer(source, activity=arguments.settings.activity)


def _build_model_player(arguments: PlayerArguments) -> Player:
    return build_model_player(arguments.detail, arguments.settings, arguments.task_setting_names)


_BUILT_IN_PLAYERS = {
    "human": PlayerSpec(None, is_human=True),
    "zmq": PlayerSpec(None, is_remote=True),
    "random": PlayerSpec(lambda _: heuristics.RandomPlayer()),
    "optimal": PlayerSpec(_build_optimal_player, settings_type=SolverSettings),
    "ucb": PlayerSpec(
        lambda arguments: heuristics.UcbPlayer(arguments.settings),
        settings_type=heuristics.UcbSettings,
    ),
    "thompson": PlayerSpec(lambda _: heuristics.ThompsonPlayer()),
    "gittins": PlayerSpec(
        lambda arguments: heuristics.GittinsPlayer(arguments.settings),
        settings_type=GittinsSettings,
    ),
    "rnn": PlayerSpec(
        _build_network_player,
        settings_type=NetworkSettings,
        detail_metavar="PATH",
        is_detail_optional=True,
        shorten_detail=lambda path: Path(path).stem,
    ),
    "model": PlayerSpec(_build_model_player, settings_type=None, detail_metavar="NAME"),
}
PLAYERS = Registry("player", _BUILT_IN_PLAYERS, reserved=("human", "zmq"))


def register_player(name: str, factory: Callable[..., Player] | PlayerSpec) -> None:
    """Register a player, which takes precedence over a built-in agent of the same name.

    Parameters
    ----------
    name
        The name for `--player`; not `human` or `zmq`.
    factory
        A callable that receives any `--set` values as keyword arguments, in text. For validated
        settings or a ``NAME:DETAIL`` player, pass a `PlayerSpec` instead.
    """
    if not isinstance(factory, PlayerSpec):
        factory = PlayerSpec(partial(_call_with_keywords, factory), settings_type=None)
    PLAYERS.register(name, factory)


def resolve_player(player: str | Player) -> ResolvedPlayer:
    """Look up ``NAME`` or ``NAME:DETAIL``, or wrap a Player under the name of its class."""
    if not isinstance(player, str):
        return ResolvedPlayer(type(player).__name__, PlayerSpec(lambda _: player))
    specs = PLAYERS.load_items()
    spec = specs.get(player.partition(":")[0])
    if spec is None or not _has_valid_detail(player, spec):
        error = make_unknown_name_error("player", player, _list_usages(specs))
        raise YokedError(f"{error}; --plugin FILE registers others")
    return ResolvedPlayer(player, spec)


def resolve_session_player(player: str | Player | Mapping[str, str | Player]) -> ResolvedPlayer:
    """Call `resolve_player`, or combine the agents of a mapping or of ``TASK=NAME,TASK=NAME``."""
    if isinstance(player, str) and re.match(_TASK_PREFIX_PATTERN, player):
        player = _parse_task_players(player)
    if not isinstance(player, Mapping):
        return resolve_player(player)
    if not player:
        raise YokedError("`player` must name an agent for each task", parameter="player")
    return ResolvedPlayer.from_task_players(
        {task_name: resolve_player(task_player) for task_name, task_player in player.items()}
    )


def build_agent(name: str, settings: Mapping[str, Any]) -> Player:
    """Build a player that runs in this process."""
    player = resolve_player(name)
    if player.spec.factory is None:
        agent_specs = {key: spec for key, spec in PLAYERS.load_items().items() if spec.factory}
        raise make_unknown_name_error("agent", name, _list_usages(agent_specs))
    return player.build_player(settings)


def _parse_task_players(text: str) -> dict[str, str]:
    # Any other comma belongs to a player's DETAIL, such as a path.
    entries = re.split(f",(?={_TASK_PREFIX_PATTERN})", text.strip().removesuffix(","))
    task_players: dict[str, str] = {}
    for entry in entries:
        task_name, _, player_name = (part.strip() for part in entry.partition("="))
        if task_name in task_players:
            raise YokedError(f"`player` names two agents for {task_name}", parameter="player")
        task_players[task_name] = player_name
    return task_players


def _call_with_keywords(factory: Callable[..., Player], arguments: PlayerArguments) -> Player:
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        check_setting_names(arguments.settings, list(parameters), arguments.task_setting_names)
    return factory(**arguments.settings)


def _has_valid_detail(name: str, spec: PlayerSpec) -> bool:
    _, separator, detail = name.partition(":")
    if spec.detail_metavar is None:
        return not separator
    return bool(detail) or spec.is_detail_optional


def _list_usages(specs: Mapping[str, PlayerSpec]) -> list[str]:
    """Return the valid forms of each player's name, such as `rnn` and `rnn:PATH`."""
    usages = []
    for name, spec in specs.items():
        if _has_valid_detail(name, spec):
            usages.append(name)
        if spec.detail_metavar:
            usages.append(f"{name}:{spec.detail_metavar}")
    return usages
