"""Translating a declared parameter for Typer, and its text into the function's argument."""

import inspect
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from yoked.api.options import Argument, Declaration, Syntax, find_declaration
from yoked.api.signatures import read_signature
from yoked.core.errors import YokedError

_NO_DEFAULT = inspect.Parameter.empty
_TYPER_TYPES: dict[Syntax, Any] = {
    Syntax.PATH: Path,
    Syntax.PATHS: list[Path],
    Syntax.STRINGS: list[str],
    Syntax.COMMA_LIST: str,
    Syntax.COMMA_LISTS: list[str],
    Syntax.PAIR: str,
    Syntax.PAIRS: list[str],
    Syntax.JSON: str,
}


@dataclass(frozen=True)
class CliParameter:
    """A function's parameter as the command line takes it."""

    parameter: inspect.Parameter
    declaration: Declaration

    @property
    def cli_name(self) -> str:
        return self.declaration.name or self.parameter.name

    @property
    def label(self) -> str:
        """The flag, or a positional argument's metavar, as error messages show it."""
        if isinstance(self.declaration, Argument):
            return (self.declaration.metavar or self.cli_name.upper()).strip("[.]")
        return f"--{self.cli_name.replace('_', '-')}"

    def to_typer(self) -> inspect.Parameter:
        """Return the equivalent parameter of a Typer callback."""
        declaration = self.declaration
        if isinstance(declaration, Argument):
            typer_info = typer.Argument(help=declaration.help, metavar=declaration.metavar)
        else:
            typer_info = typer.Option(
                self.label, help=declaration.help, metavar=declaration.metavar
            )
        return inspect.Parameter(
            self.cli_name,
            inspect.Parameter.KEYWORD_ONLY,
            default=self._get_typer_default(),
            annotation=Annotated[self._get_typer_type(), typer_info],
        )

    def parse_value(self, cli_value: Any) -> Any:
        """Return the function's argument for the value that Typer parsed."""
        if cli_value is None:
            if self.parameter.default is not _NO_DEFAULT:
                return self.parameter.default
            cli_value = self.declaration.cli_default
        match self.declaration.syntax:
            case Syntax.COMMA_LIST:
                return _split_list(cli_value)
            case Syntax.COMMA_LISTS:
                return _split_list(",".join(cli_value))
            case Syntax.PAIR:
                return _parse_pairs([cli_value], self.label)
            case Syntax.PAIRS:
                return _parse_pairs(cli_value, self.label)
            case Syntax.JSON:
                return _parse_json(cli_value, self.label)
            case _:
                return cli_value

    def _get_typer_type(self) -> Any:
        if self.declaration.syntax is not Syntax.SCALAR:
            return _TYPER_TYPES[self.declaration.syntax]
        python_type = get_args(self.parameter.annotation)[0]
        for scalar_type in (bool, int, float):
            if python_type in (scalar_type, scalar_type | None):
                return scalar_type
        return str

    def _get_typer_default(self) -> object:
        if self.declaration.is_required:
            return _NO_DEFAULT
        default = self.declaration.cli_default
        if default is _NO_DEFAULT:
            default = self.parameter.default
        if isinstance(default, tuple):
            return ",".join(map(str, default)) or None
        return default


def read_parameters(function: Callable[..., Any]) -> dict[str, CliParameter]:
    """Return the parameters that `function` declares for the command line, by Python name."""
    return {
        name: CliParameter(parameter, declaration)
        for name, parameter in read_signature(function).parameters.items()
        if (declaration := find_declaration(parameter.annotation))
    }


def _split_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")] if text else []


def _parse_pairs(items: Iterable[str], flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, separator, value = (part.strip() for part in item.partition("="))
        if not separator or not key:
            raise YokedError(f"{flag} takes KEY=VALUE, not {item!r}")
        if pairs.setdefault(key, value) != value:
            raise YokedError(f"{flag} gives {key} two different values")
    return pairs


def _parse_json(text: str, flag: str) -> Any:
    try:
        return json.loads(text or "null")
    except ValueError as error:
        raise YokedError(f"{flag} is not JSON: {error}") from None
