"""The options that a session stores: a journal's `about`, or a simulation's Parquet metadata."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError

from yoked.core.errors import YokedError
from yoked.data.storage.journal_header import SessionMetadata
from yoked.experiment.session.study import Study

# These can change before a resume: a port can be renamed, and journals store their schedules.
_MUTABLE_STUDY_FIELDS: Any = {
    "markers": True,
    "repeat_schedules": True,
    "blocks": {"__all__": {"schedules"}},
}


class StoredOptions(SessionMetadata):
    """Extends the keys that every journal has. The field names are stored keys.

    Journals of release 0.1.0 lack the fields that default to None. A new field also needs a
    default, or else existing sessions no longer resume.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    episodes_per_block: int | None = None
    schedules: list[str] = Field(default_factory=list)
    """The names of the schedule files that the episodes play."""
    schedule_hashes: list[str] | None = None
    schedule_description: str | None = None
    schedule_paths: list[str] | None = None
    """The `schedule` argument of `run`, as given: absolute paths would expose user names."""
    shuffle_arms: bool | None = None

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> Self:
        """Return the options in a journal's header."""
        try:
            return cls.model_validate(header["about"])
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise YokedError(
                f"the session's journal is damaged: its first line has no valid about.{key}"
            ) from None


def dump_study(study: Study) -> dict[str, Any]:
    """Return the JSON values of `study` that must not change before a resume."""
    return study.model_dump(mode="json", exclude=_MUTABLE_STUDY_FIELDS)
