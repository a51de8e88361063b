"""The built-in texts of each language, and those that plugins register."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.core.plugins import load_configured_plugins
from yoked.experiment.session.study import Question
from yoked.experiment.tasks import TASKS

_TEXT_DIRECTORY = Path(__file__).parent
_TASK_TEXT_PREFIXES = ("instructions_", "miss_cost_", "example_")
"""Each is followed by the name of a task."""


@dataclass
class Catalog:
    """The texts of one language by name, and its quizzes by task name."""

    texts: dict[str, str] = field(default_factory=dict)
    quizzes: dict[str, list[Question]] = field(default_factory=dict)


_PLUGIN_CATALOGS: dict[str, Catalog] = {}


def register_texts(
    language: str,
    texts: Mapping[str, str],
    quizzes: Mapping[str, Sequence[Mapping[str, Any]]] | None = None,
) -> None:
    """Add a plugin's texts in one language. A study's `[texts]` can override each of them.

    Parameters
    ----------
    texts
        Templates by name: `instructions_NAME`, `miss_cost_NAME` and `example_NAME` for the task
        NAME, and any that its scene uses.
    quizzes
        The default quiz by task name. A question has `question`, `answers` and `correct`, the
        number of the correct answer from 1.
    """
    language = language.lower()
    built_in_texts = _read_built_in_catalog(language).texts
    for name, text in texts.items():
        if not isinstance(text, str):
            raise YokedError(f"the text {name} must be a str, not {type(text).__name__}")
        if name in built_in_texts and not name.startswith(_TASK_TEXT_PREFIXES):
            raise YokedError(f"{name!r} is the name of a built-in text; choose another name")
    parsed_quizzes = _parse_quizzes(quizzes or {})
    catalog = _PLUGIN_CATALOGS.setdefault(language, Catalog())
    catalog.texts.update(texts)
    catalog.quizzes.update(parsed_quizzes)


def load_catalog(language: str) -> Catalog:
    """Return the built-in and registered texts of `language`, which is in lower case."""
    registered = get_plugin_catalog(language)
    built_in = _read_built_in_catalog(language)
    return Catalog(built_in.texts | registered.texts, built_in.quizzes | registered.quizzes)


def get_plugin_catalog(language: str) -> Catalog:
    """Return only the registered texts of `language`, which is in lower case."""
    load_configured_plugins()
    return _PLUGIN_CATALOGS.get(language, Catalog())


def list_text_names(language: str) -> list[str]:
    """Return the names that `[texts]` can set, including those without a text in `language`."""
    names = list(load_catalog(language).texts)
    names += [name for catalog in _PLUGIN_CATALOGS.values() for name in catalog.texts]
    names += [prefix + name for name in TASKS.load_items() for prefix in _TASK_TEXT_PREFIXES]
    return list(dict.fromkeys(names))


@cache
def _read_built_in_catalog(language: str) -> Catalog:
    valid_languages = sorted({path.parent.name for path in _TEXT_DIRECTORY.glob("*/*.toml")})
    if language not in valid_languages:
        raise make_unknown_name_error("language", language, valid_languages)
    texts: dict[str, Any] = {}
    quizzes: dict[str, Any] = {}
    for path in sorted((_TEXT_DIRECTORY / language).glob("*.toml")):
        texts |= tomllib.loads(path.read_text("utf-8"))
        quizzes |= texts.pop("quiz", {})
    return Catalog(texts, _parse_quizzes(quizzes))


def _parse_quizzes(quizzes: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, list[Question]]:
    return {
        task_name: [Question.parse(question) for question in questions]
        for task_name, questions in quizzes.items()
    }
