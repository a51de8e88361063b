"""The schedules and seeds that a participant has played in earlier sessions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from yoked.core.errors import YokedError
from yoked.data.storage import journal, tables
from yoked.experiment.plan import Plan
from yoked.experiment.schedule_files import ScheduleFile


@dataclass(frozen=True)
class StoredSession:
    """The identity and the schedules of one file of records."""

    id: str
    individual: str | None
    task_name: str
    seed: int
    schedule_names: Sequence[str]
    """The names of the schedule files that were played; empty for generated worlds."""
    schedule_hashes: Sequence[str] | None
    """None in a journal of release 0.1.0."""

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> Self:
        metadata = header["about"]
        return cls(
            id=header["id"],
            individual=header["individual"],
            task_name=header["shared"]["task"],
            seed=header["seed"],
            # Release 0.1.0 stored the names of all files, in the order in which episodes took them.
            schedule_names=metadata.get("schedules", [])[: header["episodes"]],
            schedule_hashes=metadata.get("schedule_hashes"),
        )

    @classmethod
    def from_table_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        return cls(
            id=metadata["id"],
            individual=metadata["individual"],
            task_name=metadata["task"],
            seed=metadata["seed"],
            schedule_names=metadata["schedules"],
            schedule_hashes=metadata["schedule_hashes"],
        )


@dataclass(frozen=True)
class ParticipantHistory:
    sessions: Sequence[StoredSession] = ()

    @classmethod
    def from_directory(cls, directory: Path, participant_id: str, individual: str | None) -> Self:
        """Return the sessions in `directory` of `participant_id` or of `individual`."""
        sessions = [
            session
            for session in _read_sessions(directory)
            if session.id == participant_id or (session.individual or session.id) == individual
        ]
        return cls(sessions)

    def find_played_hashes(self, files: Iterable[ScheduleFile]) -> set[str]:
        """Return the hashes of played schedules. `files` resolves those stored only by name."""
        played_hashes: set[str] = set()
        played_names: set[str] = set()
        for session in self.sessions:
            if session.schedule_hashes is None:
                played_names.update(session.schedule_names)
            else:
                played_hashes.update(session.schedule_hashes)
        return played_hashes | {file.hash for file in files if file.path.name in played_names}

    def has_generated_worlds(self, plan: Plan) -> bool:
        """Return whether a session generated its worlds from the task and the seed of `plan`."""
        return any(
            session.seed == plan.seed
            and session.task_name == plan.task.name
            and not session.schedule_names
            for session in self.sessions
        )


def make_table_metadata(plan: Plan) -> dict[str, Any]:
    """Return the metadata of a simulation, which `StoredSession.from_table_metadata` reads."""
    return {
        "seed": plan.seed,
        **plan.metadata,
        "id": plan.id,
        "individual": plan.individual,
        "task": plan.task.name,
    }


def _read_sessions(directory: Path) -> Iterator[StoredSession]:
    for path in directory.glob(f"*{journal.SUFFIX}"):
        if header := journal.peek_header(path):
            # Another participant's damaged file must not stop this session.
            with suppress(TypeError, KeyError):
                yield StoredSession.from_header(header)
    for path in directory.glob(f"*{tables.SUFFIX}"):
        with suppress(YokedError):
            metadata = tables.read_metadata(path)
            if "schedule_hashes" in metadata:
                yield StoredSession.from_table_metadata(metadata)
