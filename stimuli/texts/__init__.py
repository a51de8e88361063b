"""The texts that participants read, in one directory of TOML files per language."""

from collections.abc import Mapping
from string import Template

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.experiment.session.study import Question
from yoked.stimuli.texts.registry import get_plugin_catalog, list_text_names, load_catalog


class Texts:
    """The text templates of one language, by name.

    Parameters
    ----------
    overrides
        Templates that replace those of the same names, from a study's `[texts]`.

    Attributes
    ----------
    custom_text_names, custom_quiz_names
        The names of the texts and quizzes that come from a plugin or from `overrides`.
    """

    def __init__(self, language: str, overrides: Mapping[str, str]) -> None:
        self.language = language.lower()
        valid_names = list_text_names(self.language)
        for name in overrides:
            if name not in valid_names:
                raise make_unknown_name_error("text", name, valid_names)
        catalog = load_catalog(self.language)
        plugin_catalog = get_plugin_catalog(self.language)
        self.custom_text_names = {*plugin_catalog.texts, *overrides}
        self.custom_quiz_names = set(plugin_catalog.quizzes)
        self._quizzes = catalog.quizzes
        texts = {**catalog.texts, **overrides}
        self.templates = {name: Template(text.strip()) for name, text in texts.items()}

    def format_text(self, name: str, /, **values: object) -> str:
        """Return the text `name` with `values` substituted for its placeholders."""
        if name not in self.templates:
            raise self.make_missing_text_error(name)
        substitutions = {
            key: self.format_number(value) if isinstance(value, float) else value
            for key, value in values.items()
        }
        return self.templates[name].safe_substitute(substitutions)

    def format_score(self, name: str, score: float) -> str:
        """Return the text `name`, with `score` rounded to seven significant digits."""
        return self.format_text(name, score=float(f"{score:.7g}"))

    def format_number(self, value: float, format_spec: str = ".10g") -> str:
        """Return `value` with the language's decimal mark and a typographic minus sign."""
        # Adding 0.0 turns -0.0 into 0.0.
        text = format(round(value, 6) + 0.0, format_spec)
        return text.replace(".", self.templates["decimal_mark"].template).replace("-", "−")

    def format_money(self, amount: float, currency: str) -> str:
        """Return `amount` with two decimals, and `currency` on the language's side of it."""
        name = "money_with_code" if currency[-1:].isalpha() else "money_with_symbol"
        return self.format_text(name, amount=self.format_number(amount, ".2f"), currency=currency)

    def check_placeholders(self, name: str, values: Mapping[str, object]) -> None:
        """Raise if the text `name` has a placeholder that is not in `values`."""
        for placeholder in self.templates[name].get_identifiers():
            if placeholder not in values:
                raise YokedError(
                    f"the text {name} has no ${placeholder}; it has: {format_list(values)}"
                )

    def list_questions(self, task_name: str) -> list[Question]:
        """Return the default quiz of a task; empty if it has none."""
        return self._quizzes.get(task_name, [])

    def make_missing_text_error(self, name: str) -> YokedError:
        return YokedError(
            f"there is no text {name} in the language {self.language!r}; set it in the study's "
            "[texts], or with yoked.register_texts"
        )
