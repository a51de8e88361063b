"""Reading JSON and JSON Lines as jsPsych and JATOS write them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError
from yoked.core.files import has_format_header
from yoked.data.importing.cleaning import NoRowsError, NoTableError, build_table_from_rows
from yoked.data.importing.input_log import InputLog
from yoked.data.importing.source_table import ELEMENT_COLUMN, SourceTable

type _Object = dict[str, Any]

_JSON_START = re.compile(r'\s*(\[\s*(\{|\[\s*\{|\]\s*\Z)|\{\s*")')
_VALUE_START = re.compile(r"[^\s,]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_TRIAL_LIST_KEYS = ("trials", "data", "results")


def is_json(text: str) -> bool:
    """Return whether `text` starts like JSON, which JATOS stores in files that end in .txt."""
    return bool(_JSON_START.match(text))


def parse_json(text: str, path: Path) -> SourceTable:
    """Return one row per object in `text`, which may hold several JSON values in sequence.

    If it holds several sessions, `ELEMENT_COLUMN` numbers them.
    """
    try:
        values = list(_decode_values(text, path))
    except (ValueError, RecursionError) as error:
        raise YokedError(f"{path} is not valid JSON: {error}") from None
    if len(values) == 1 and isinstance(values[0], dict) and not _find_trial_list_key(values[0]):
        raise NoTableError(f"{path} holds no table: it is a single JSON object without trials")
    sessions = _split_sessions(values, path)
    if not sessions:
        raise NoRowsError(f"{path} holds no rows")
    rows = []
    for session_number, session in enumerate(sessions, 1):
        labels = {ELEMENT_COLUMN: str(session_number)} if len(sessions) > 1 else {}
        for row in session:
            rows.append({_format_cell(key): _format_cell(row[key]) for key in row} | labels)
    empty_sessions = [
        f"{path}, JSON value {number}" for number, value in enumerate(values, 1) if value == []
    ]
    log = InputLog.from_warnings("no trials", empty_sessions)
    return build_table_from_rows(rows, path).extend_log(log)


def _decode_values(text: str, path: Path) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    position = 0
    while match := _VALUE_START.search(text, position):
        value, position = decoder.raw_decode(text, match.start())
        if has_format_header(value, "journal"):
            raise NoTableError(f"{path} is a yoked journal, which commands read without an import")
        yield value


def _split_sessions(values: list[Any], path: Path) -> list[list[_Object]]:
    """Group the rows by session.

    A session starts where jsPsych's `trial_index` restarts, or without it at each list of rows.
    """
    sessions: list[list[_Object]] = []
    previous_index = None
    for rows in _iterate_row_lists(values, path):
        for position, row in enumerate(rows):
            index = row.get("trial_index")
            if isinstance(index, int) and isinstance(previous_index, int):
                is_start = index < previous_index
            else:
                is_start = position == 0 and len(rows) > 1
            if is_start or not sessions:
                sessions.append([])
            sessions[-1].append(row)
            previous_index = index
    return sessions


def _iterate_row_lists(values: list[Any], path: Path) -> Iterator[list[_Object]]:
    """Yield each list of rows in `values`. An object that is in no such list is a list of one."""
    for value in values:
        if isinstance(value, list):
            if all(_is_row(item) for item in value):
                yield value
            else:
                yield from _iterate_row_lists(value, path)
        elif not isinstance(value, dict):
            raise NoTableError(f"{path} holds no table: {value!r:.40} is not a JSON object")
        elif list_key := _find_trial_list_key(value):
            shared_fields = {key: item for key, item in value.items() if key != list_key}
            yield [shared_fields | row for row in value[list_key]]
        else:
            yield [value]


def _is_row(value: Any) -> bool:
    return isinstance(value, dict) and not _find_trial_list_key(value)


def _find_trial_list_key(value: _Object) -> str | None:
    """Return the key of the rows in an object such as ``{"subject": 1, "trials": [...]}``."""
    if "trial_type" in value:
        return None
    for key, items in value.items():
        is_trial_key = key.lower() in _TRIAL_LIST_KEYS or key.lower().endswith(("data", "trials"))
        is_list = is_trial_key and isinstance(items, list) and bool(items)
        if is_list and all(isinstance(item, dict) for item in items):
            return key
    return None


def _format_cell(value: Any) -> str:
    """Return the text of a value. A list or an object stays JSON, as in jsPsych's CSV files."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JavaScript can split a string between the two surrogates of a character.
    return _SURROGATE.sub("\ufffd", text)
