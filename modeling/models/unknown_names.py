"""The error for an unknown model name, which suggests only corrections of spelling.

Names of terms are short, so a near spelling is often another concept: `+thompson` is not `+T`.
"""

from collections.abc import Callable, Iterable, Mapping
from difflib import SequenceMatcher

from yoked.core.errors import YokedError

_MIN_SIMILARITY = 0.82
"""One wrong letter in five, as between `delay` and `delta`, is too dissimilar."""
_MIN_WORD_LENGTH = 3


def make_unknown_model_error(
    name: str, descriptions: Mapping[str, str], grammar: str, is_valid: Callable[[str], bool]
) -> YokedError:
    """Return the error that lists all `descriptions`, with a corrected `name` if that `is_valid`.

    Parameters
    ----------
    descriptions
        A few words, or none, on each base model and on each term, whose key starts with `+`.
    grammar
        The rules for combining terms, or an empty string.
    """
    words = [key.removeprefix("+") for key in descriptions]
    corrected_name = "+".join(_correct_token(token.strip(), words) for token in name.split("+"))
    hint = f" (did you mean {corrected_name!r}?)" if is_valid(corrected_name) else ""
    models: list[str] = []
    terms: list[str] = []
    for key, description in descriptions.items():
        entries = terms if key.startswith("+") else models
        entries.append(f"{key} ({description})" if description else key)
    clauses = [
        f"unknown model {name!r}{hint}",
        f"choose from: {', '.join(models) or 'none'}",
        f"add any of: {', '.join(terms)}",
        grammar,
    ]
    return YokedError("; ".join(filter(None, clauses)))


def _correct_token(token: str, words: Iterable[str]) -> str:
    """Return the word that `token` misspells, or else `token` in the upper case of codes."""
    lowercase_token = token.lower()
    similarities = {word: _compute_similarity(lowercase_token, word.lower()) for word in words}
    best_word = max(similarities, key=similarities.__getitem__)
    return best_word if similarities[best_word] >= _MIN_SIMILARITY else token.upper()


def _compute_similarity(token: str, word: str) -> float:
    """Return 1 for equal strings, and at least `_MIN_SIMILARITY` if `token` abbreviates `word`."""
    if token == word:
        return 1.0
    if min(len(token), len(word)) < _MIN_WORD_LENGTH or token[0] != word[0]:
        return 0.0
    ratio = SequenceMatcher(None, token, word).ratio()
    is_abbreviation = word.startswith(token) and 2 * len(token) >= len(word)
    return max(ratio, _MIN_SIMILARITY) if is_abbreviation else ratio
