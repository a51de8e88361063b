"""The participants table: the answers, scores, consents and quiz results of each session."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.core.logs import get_logger
from yoked.data.schema import VISIT
from yoked.data.storage import journal
from yoked.experiment.session.forms.answers import (
    ANSWERS_FORMAT,
    SessionAnswers,
    parse_stored_forms,
)
from yoked.experiment.session.forms.base import FormBlock
from yoked.experiment.session.forms.pages import Consent
from yoked.experiment.session.forms.questionnaire import MISSING_COUNT_NAME, Questionnaire

logger = get_logger(__name__)

_SUFFIXES = (journal.ANSWERS_SUFFIX, journal.SUFFIX)

type Columns = dict[str, Any]


class _SessionKey(NamedTuple):
    group: str
    player: str
    visit: int | None
    condition: str
    """That of the session, without the condition of any block."""

    @classmethod
    def from_header(cls, header: Mapping[str, Any], condition: str) -> Self:
        labels = header["shared"]
        return cls(labels["group"], header["id"], labels.get(VISIT), condition)


def make_participants_table(paths: Iterable[Path], *, has_response_times: bool) -> pd.DataFrame:
    """Return one row per session in the files and directories `paths`."""
    builder = _TableBuilder(has_response_times=has_response_times)
    paths = list(paths)
    for path in _find_journals(paths):
        if path.suffix == journal.ANSWERS_SUFFIX:
            builder.add_answers(path)
        else:
            builder.add_task_journal(path)
    if not builder.rows:
        raise YokedError(f"{format_list(paths)} holds no session of a participant")
    return builder.make_table()


def _find_journals(paths: Iterable[Path]) -> list[Path]:
    """Return the journals of answers and then those of tasks, each once."""
    journal_paths: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise YokedError(f"{path} does not exist")
        candidates = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
        journal_paths |= {file.resolve(): file for file in candidates if file.suffix in _SUFFIXES}
    return sorted(journal_paths.values(), key=lambda path: _SUFFIXES.index(path.suffix))


class _TableBuilder:
    def __init__(self, *, has_response_times: bool) -> None:
        self.rows: dict[_SessionKey, Columns] = {}
        self._has_response_times = has_response_times
        self._source_paths: dict[tuple[_SessionKey, str], Path] = {}
        self._first_definitions: dict[str, Questionnaire] = {}
        self._changed_names: set[str] = set()

    def add_answers(self, path: Path) -> None:
        contents = journal.read_journal(path, ANSWERS_FORMAT)
        header = contents.header
        if not header:
            return
        answers = SessionAnswers.from_contents(contents, path)
        forms = parse_stored_forms(header, path)
        columns: Columns = {}
        for form in forms:
            if isinstance(form, Consent):
                columns |= _make_consent_columns(form, answers)
            elif isinstance(form, Questionnaire):
                self._check_definition(form, path)
                columns |= self._make_questionnaire_columns(form, answers)
        columns["unfinished"] = any(form.name not in answers.finished_names for form in forms)
        key = _SessionKey.from_header(header, header["shared"]["condition"])
        self._add_columns(key, header, columns, "answers", path)

    def add_task_journal(self, path: Path) -> None:
        contents = journal.read_journal(path)
        header = contents.header
        if not header or not header["one_player"]:
            return
        block_condition = _find_block_condition(header)
        session_condition = header["shared"]["condition"].removesuffix(block_condition).strip()
        prefix = "_".join([header["shared"]["task"], *block_condition.split(), "quiz"])
        columns: Columns = {}
        for event in contents.events:
            if event["event"] == "quiz":
                columns[f"{prefix}_attempts"] = event.get("attempts")
                columns[f"{prefix}_passed"] = event.get("passed")
        key = _SessionKey.from_header(header, session_condition)
        self._add_columns(key, header, columns, prefix, path)

    def make_table(self) -> pd.DataFrame:
        keys = sorted(
            self.rows, key=lambda key: (key.group, _pad_numbers(key.player), key.visit or 0)
        )
        table = pd.DataFrame([self.rows[key] for key in keys], dtype=object)
        if table[VISIT].isna().all():
            table = table.drop(columns=VISIT)
        if "unfinished" in table:
            table["unfinished"] = table.pop("unfinished")
        return pd.DataFrame({name: _infer_dtype(column) for name, column in table.items()})

    def _add_columns(
        self, key: _SessionKey, header: Mapping[str, Any], columns: Columns, part: str, path: Path
    ) -> None:
        """Add to the row of `key`, whose `part` only one file may provide."""
        first_path = self._source_paths.setdefault((key, part), path)
        if first_path != path:
            raise YokedError(
                f"player {key.player!r} of group {key.group!r} has the same session in "
                f"{first_path} and in {path}; leave one out"
            )
        labels = {
            "player": key.player,
            "individual": header["individual"] or key.player,
            "group": key.group,
            VISIT: key.visit,
            "condition": key.condition,
        }
        self.rows.setdefault(key, labels).update(columns)

    def _make_questionnaire_columns(self, form: Questionnaire, answers: SessionAnswers) -> Columns:
        values = answers.get_values(form)
        columns: Columns = {item.name: values.get(item.name) for item in form.items}
        if form.likert_items:
            scores = form.compute_scores(values)
            columns |= {**scores.sums, MISSING_COUNT_NAME: scores.missing_count}
        if self._has_response_times:
            for item in form.items:
                answer = answers.answers.get((form.name, item.name))
                columns[f"{item.name}_response_time"] = answer.response_time if answer else None
        return {form.make_column_name(name): value for name, value in columns.items()}

    def _check_definition(self, form: Questionnaire, path: Path) -> None:
        first_form = self._first_definitions.setdefault(form.name, form)
        is_changed = (first_form.items, first_form.subscales) != (form.items, form.subscales)
        if is_changed and form.name not in self._changed_names:
            self._changed_names.add(form.name)
            logger.warning(
                "The items of %s differ between sessions, first in %s. Each row is scored as its "
                "session defined them.",
                form.description,
                path,
            )


def _make_consent_columns(form: FormBlock, answers: SessionAnswers) -> Columns:
    consent = answers.get_consent(form)
    return {
        f"{form.name}_given": consent is not None,
        f"{form.name}_time": consent.time if consent else None,
        f"{form.name}_hash": consent.text_hash if consent else None,
    }


def _find_block_condition(header: Mapping[str, Any]) -> str:
    """Return the end of a task journal's condition that its block contributed."""
    labels = header["shared"]
    blocks = (header["about"]["study"] or {}).get("blocks", [])
    conditions = [block["condition"] for block in blocks if block.get("task") == labels["task"]]
    matches = [name for name in conditions if f" {labels['condition']}".endswith(f" {name}")]
    return str(max(matches, key=len, default=""))


def _pad_numbers(player_id: str) -> str:
    """Return a sort key that puts p2 before p10."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), player_id)


def _infer_dtype(column: pd.Series[Any]) -> pd.Series[Any]:
    dtypes = {"string": "str", "integer": "Int64", "boolean": "boolean"}
    inferred_type = pd.api.types.infer_dtype(column)
    # Two versions of a questionnaire can put both numbers and text into one column.
    default_dtype = "str" if inferred_type in ("mixed", "mixed-integer") else "float64"
    return column.astype(pd.api.types.pandas_dtype(dtypes.get(inferred_type, default_dtype)))
