"""The keys of a journal's header, which is its first line.

Field names are the stored keys. A header also has the keys of `make_format_header`, `time` (UTC,
ISO 8601) and `versions` (of Python and NumPy). Keys that are not declared here are not validated.
"""

from typing import Any

from pydantic import BaseModel, NonNegativeInt


class SharedColumns(BaseModel):
    """The record columns that are constant in a journal, and that its rows therefore omit."""

    group: str
    condition: str
    kind: str
    """The player type, such as "human" or "remote"."""
    task: str
    """The name of the task."""
    settings: str
    """All settings of the task, as JSON text."""


class SessionMetadata(BaseModel):
    """The options with which the session started, against which a resume is checked."""

    player: str
    """The `player` argument of `run`, such as "zmq"."""
    session_seed: NonNegativeInt
    """The seed of the session, from which the seeds of its blocks derive."""
    settings: dict[str, Any]
    """Only the settings that the user passed explicitly."""
    study: dict[str, Any] | None
    """The contents of the study file, if there is one."""


class JournalHeader(BaseModel):
    seed: NonNegativeInt
    """The seed of this journal's block."""
    episodes: NonNegativeInt
    """The planned episode count."""
    id: str
    """The player id, or the prefix of the ids if `one_player` is false."""
    individual: str | None
    """The value of the `individual` column, if the user set one."""
    one_player: bool
    """Whether all episodes belong to one player. Otherwise each episode is a separate player."""
    about: SessionMetadata
    shared: SharedColumns
    world: dict[str, list[Any]]
    """The whole schedule: the arrays of `Task.draw`, each of shape (episode_count, ...)."""
