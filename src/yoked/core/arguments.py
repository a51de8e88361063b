"""Parsing and validating the arguments of public functions."""

from collections.abc import Iterable

from yoked.core.errors import YokedError, format_list


def parse_names(names: str | Iterable[object]) -> list[str]:
    """Return the non-empty names in a comma-separated string or in an iterable."""
    items = names.split(",") if isinstance(names, str) else map(str, names)
    return [name.strip() for name in items if name.strip()]


def check_range(values: list[int], parameter: str, minimum: int, maximum: int) -> None:
    """Raise if `values` is empty, or if one lies outside the inclusive range."""
    if not values or min(values) < minimum or max(values) > maximum:
        raise YokedError(
            f"`{parameter}` must be from {minimum} to {maximum:,}, not {format_list(values)}",
            parameter=parameter,
        )
