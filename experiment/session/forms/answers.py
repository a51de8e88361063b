"""The journal of one session's answers. Its lines have the format of a journal of records."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from yoked.core.errors import YokedError
from yoked.core.files import encode_file_name
from yoked.data.storage.journal import (
    ANSWERS_SUFFIX,
    Journal,
    JournalContents,
    JournalFormat,
    open_journal,
    read_journal,
)
from yoked.data.storage.journal_header import SessionMetadata
from yoked.experiment.plan import make_records_path
from yoked.experiment.session.forms.base import FormBlock
from yoked.experiment.session.forms.items import AnswerValue
from yoked.experiment.session.forms.pages import Consent
from yoked.experiment.session.forms.parsing import AnyFormBlock

CONSENT_ITEM_NAME = "consent"


class ConsentRefusedError(Exception):
    """The participant has refused consent, which ends the session without an error."""


class SessionLabels(BaseModel):
    group: str
    condition: str
    kind: str
    visit: int | None = None


class AnswersHeader(BaseModel):
    """The first line. Keys that a journal of records also has are at the same paths."""

    id: str
    individual: str | None
    about: SessionMetadata
    shared: SessionLabels
    forms: list[dict[str, Any]]
    """The form blocks of the session, from which the participants table computes scores."""


ANSWERS_FORMAT = JournalFormat("answers", AnswersHeader, "answers")


class Answer(BaseModel):
    """One line of the journal. A later answer to the same item replaces an earlier one."""

    time: str
    """UTC, in ISO 8601."""
    form: str
    item: str
    value: AnswerValue
    response_time: float
    """Seconds from the onset of the item to the confirmation of the answer."""
    text_hash: str | None = None
    """Only for a consent."""


class _StoredForms(BaseModel):
    forms: list[AnyFormBlock]


@dataclass
class SessionAnswers:
    """The current state of a journal of answers."""

    answers: dict[tuple[str, str], Answer] = field(default_factory=dict)
    """The latest answer by form name and item name."""
    finished_names: set[str] = field(default_factory=set)

    @classmethod
    def from_contents(cls, contents: JournalContents, path: Path) -> Self:
        try:
            answers = [Answer.model_validate(row) for row in contents.rows]
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise YokedError(f"{path} is damaged: an answer has no valid {key}") from None
        finish_events = [event for event in contents.events if event["event"] == "form_finished"]
        return cls(
            {(answer.form, answer.item): answer for answer in answers},
            {str(event.get("form")) for event in finish_events},
        )

    def get_values(self, form: FormBlock) -> dict[str, AnswerValue]:
        """Return the value of each answered or skipped item of `form`, by item name."""
        answers = self.answers.values()
        return {answer.item: answer.value for answer in answers if answer.form == form.name}

    def get_consent(self, form: FormBlock) -> Answer | None:
        return self.answers.get((form.name, CONSENT_ITEM_NAME))


class AnswerJournal:
    """Writes each answer to disk before it returns. See `open_answer_journal`."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.log_event = journal.log_event
        self._state = SessionAnswers.from_contents(journal.initial_contents, journal.path)

    @property
    def stored_header(self) -> dict[str, Any]:
        """The keys of `AnswersHeader` if the session is resumed; otherwise empty."""
        return self.journal.initial_contents.header

    def write_header(
        self,
        *,
        player_id: str,
        individual: str | None,
        labels: SessionLabels,
        about: Mapping[str, Any],
        forms: Sequence[FormBlock],
    ) -> None:
        """Write the header, or log a resume. Call it once, before the first form."""
        header = {
            "id": player_id,
            "individual": individual,
            "about": about,
            "shared": labels.model_dump(exclude_none=True),
            "forms": [form.model_dump(mode="json") for form in forms],
        }
        self.journal.write_header(header)

    def is_finished(self, form: FormBlock) -> bool:
        return form.name in self._state.finished_names

    def get_values(self, form: FormBlock) -> dict[str, AnswerValue]:
        """Return the value of each answered or skipped item of `form`, by item name."""
        return self._state.get_values(form)

    def record_answer(
        self,
        form: FormBlock,
        item_name: str,
        value: AnswerValue,
        response_time: float,
        text_hash: str | None = None,
    ) -> None:
        answer = Answer(
            time=datetime.now(UTC).isoformat(),
            form=form.name,
            item=item_name,
            value=value,
            response_time=response_time,
            text_hash=text_hash,
        )
        self.journal.append_decision(answer.model_dump(exclude_defaults=True))
        self._state.answers[form.name, item_name] = answer

    def record_consent(self, form: Consent, response_time: float) -> None:
        self.record_answer(form, CONSENT_ITEM_NAME, True, response_time, form.compute_text_hash())

    def finish_form(self, form: FormBlock) -> None:
        self.log_event({"event": "form_finished", "form": form.name})
        self._state.finished_names.add(form.name)
        self.journal.keep_if_empty = True

    def discard(self) -> None:
        """Remove the file when it is closed."""
        self.journal.is_discarded = True


def make_answers_path(directory: Path, player_id: str, condition: str, visit: int | None) -> Path:
    prefix = "session" if visit is None else f"visit{visit}"
    return make_records_path(directory, prefix, player_id, condition, ANSWERS_SUFFIX)


@contextmanager
def open_answer_journal(path: Path, *, resume: bool) -> Iterator[AnswerJournal]:
    """Open a journal of answers under an exclusive lock.

    The file must exist if `resume` is true, and must not exist otherwise. On exit, a new journal
    without an answer or a finished form is removed.
    """
    with open_journal(path, resume=resume, journal_format=ANSWERS_FORMAT) as journal:
        yield AnswerJournal(journal)


def parse_stored_forms(header: Mapping[str, Any], path: Path) -> list[AnyFormBlock]:
    try:
        return _StoredForms(forms=header["forms"]).forms
    except ValidationError:
        raise YokedError(f"{path} is damaged: its first line has no valid forms") from None


def has_consent(directory: Path, player_id: str, form_name: str) -> bool:
    """Return whether `player_id` has agreed to the consent block `form_name` in any session."""
    for path in directory.glob(f"*-{encode_file_name(player_id)}*{ANSWERS_SUFFIX}"):
        contents = read_journal(path, ANSWERS_FORMAT)
        answers = SessionAnswers.from_contents(contents, path).answers
        if contents.header.get("id") == player_id and (form_name, CONSENT_ITEM_NAME) in answers:
            return True
    return False
