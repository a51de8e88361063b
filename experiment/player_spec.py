"""How a type of player is built and recorded, and which settings reach it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Self

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.core.settings import Settings
from yoked.experiment.player import Player

_PLAYER_PREFIX = "player."


class RoutedSettings(NamedTuple):
    """The values of `--set`, divided by `route_settings`."""

    task_values: dict[str, Any]
    player_values: dict[str, Any]


def route_settings(values: Mapping[str, Any], *settings_types: type[Settings]) -> RoutedSettings:
    """Divide `values` between the task and its player or model.

    A key that any of `settings_types` defines goes to the task, and all others to the player.
    The prefix ``player.``, which is removed, addresses the player where both define a key.
    """
    task_names = _list_setting_names(settings_types)
    routed_settings = RoutedSettings({}, {})
    for key, value in values.items():
        if key in task_names:
            routed_settings.task_values[key] = value
        else:
            routed_settings.player_values[key.removeprefix(_PLAYER_PREFIX)] = value
    return routed_settings


def check_setting_names(
    keys: Iterable[str], valid_names: Sequence[str], task_setting_names: Sequence[str]
) -> None:
    """Raise a YokedError for a key outside `valid_names`, which also suggests the task's names."""
    for key in keys:
        if key not in valid_names:
            raise make_unknown_name_error("setting", key, [*task_setting_names, *valid_names])


class PlayerArguments(NamedTuple):
    """What the factory of a `PlayerSpec` receives."""

    detail: str
    """The text after the colon in ``NAME:DETAIL``, or an empty string."""
    settings: Any
    """An instance of the spec's `settings_type`, or the unvalidated mapping if that is None."""
    task_setting_names: Sequence[str]
    """The names to suggest, besides the player's, in an error about an unknown setting."""


@dataclass(frozen=True)
class PlayerSpec:
    """A type of player, registered under the NAME in ``NAME`` or ``NAME:DETAIL``.

    Parameters
    ----------
    factory
        Builds the player. It is None for a person or a remote agent, which the session connects,
        and for a combination of agents.
    settings_type
        The player's settings; by default it has none. With None, `factory` validates them.
    detail_metavar
        What DETAIL stands for, such as "PATH". With None, the player takes no DETAIL.
    is_detail_optional
        Whether a bare NAME is valid although there is a `detail_metavar`.
    shorten_detail
        Returns the form of DETAIL that appears in the records' default id and group.
    is_human, is_remote
        Whether the player is a person at the screen, or a remote agent.
    """

    factory: Callable[[PlayerArguments], Player] | None
    _: KW_ONLY
    settings_type: type[Settings] | None = Settings
    detail_metavar: str | None = None
    is_detail_optional: bool = False
    shorten_detail: Callable[[str], str] = str
    is_human: bool = False
    is_remote: bool = False

    @property
    def needs_journal(self) -> bool:
        """Whether the player's decisions cannot be repeated from a seed."""
        return self.is_human or self.is_remote


@dataclass(frozen=True)
class ResolvedPlayer:
    """A requested player, such as ``rnn:networks/a.safetensors``, with its `PlayerSpec`."""

    name: str
    spec: PlayerSpec
    task_players: Mapping[str, ResolvedPlayer] = field(default_factory=dict)
    """The agent of each task, by the task's name. Empty if one player plays all tasks."""

    @classmethod
    def from_task_players(cls, task_players: Mapping[str, ResolvedPlayer]) -> Self:
        """Return the combination of one agent per task, named as in ``beads=optimal,patch=rnn``."""
        for task_name, player in task_players.items():
            if player.spec.needs_journal:
                raise YokedError(
                    f"`player` takes one agent per task, but {player.name} plays all tasks; "
                    f"replace {task_name}={player.name}",
                    parameter="player",
                )
        sorted_players = dict(sorted(task_players.items()))
        name = ",".join(
            f"{task_name}={player.name}" for task_name, player in sorted_players.items()
        )
        return cls(name, PlayerSpec(None), sorted_players)

    @property
    def label(self) -> str:
        """The default id and group in the records."""
        if self.task_players:
            return "+".join(dict.fromkeys(player.label for player in self.task_players.values()))
        prefix, _, detail = self.name.partition(":")
        return f"{prefix}:{self.spec.shorten_detail(detail)}" if detail else self.name

    def route_settings(
        self, values: Mapping[str, Any], *settings_types: type[Settings]
    ) -> RoutedSettings:
        """Call `route_settings`, except that a person or a remote agent receives no values."""
        if self.spec.needs_journal:
            return RoutedSettings(dict(values), {})
        return route_settings(values, *settings_types)

    def build_player(self, player_values: Mapping[str, Any], *task_types: type[Settings]) -> Player:
        """Build the player. An error about an unknown key suggests those of `task_types` too."""
        assert self.spec.factory is not None, f"a session connects the player {self.name}"
        task_setting_names = _list_setting_names(task_types)
        settings: Any = player_values
        if settings_type := self.spec.settings_type:
            valid_names = settings_type.list_setting_names()
            check_setting_names(player_values, valid_names, task_setting_names)
            settings = settings_type.parse(player_values)
        detail = self.name.partition(":")[2]
        return self.spec.factory(PlayerArguments(detail, settings, task_setting_names))


def _list_setting_names(settings_types: Iterable[type[Settings]]) -> list[str]:
    return [name for settings_type in settings_types for name in settings_type.list_setting_names()]
