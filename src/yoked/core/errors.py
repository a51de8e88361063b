"""The exception for errors that users can correct, and helpers for its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class YokedError(Exception):
    """An error in the user's input or environment.

    Parameters
    ----------
    message
        One line that names the cause.
    parameter
        The argument of the public function that the user should change. `message` names it in
        backticks, and the command line shows the corresponding flag in its place.
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


def format_list(items: Iterable[object], limit: int = 25) -> str:
    """Join the first `limit` of `items` for a message, and count the others."""
    names = [str(item) for item in items]
    text = ", ".join(names[:limit]) or "none"
    if len(names) > limit:
        return f"{text} and {len(names) - limit} more"
    return text


def make_unknown_name_error(
    category: str, name: str, valid_names: Iterable[str], parameter: str | None = None
) -> YokedError:
    """Return the error for a `name` that is not in `valid_names`, with the closest match."""
    valid_names = list(valid_names)
    matches = get_close_matches(name, valid_names, n=1)
    hint = f" (did you mean {matches[0]!r}?)" if matches else ""
    return YokedError(
        f"unknown {category} {name!r}{hint}; choose from: {format_list(valid_names)}", parameter
    )
