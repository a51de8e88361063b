"""Building Typer's commands from the signatures of the public functions."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import yoked
from yoked.api.options import Option, Syntax
from yoked.api.signatures import read_signature
from yoked.cli.commands import COMMANDS, Command
from yoked.cli.parameters import CliParameter, read_parameters
from yoked.core.errors import YokedError


def build_group() -> Any:
    """Return the top-level command, without importing any command's module."""
    app = typer.Typer(
        cls=_LazyGroup,
        callback=_accept_group_options,
        help="Compare people with artificial agents on decision tasks.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    group = typer.main.get_group(app)
    for name in COMMANDS:
        group.add_command(TyperCommand(name, rich_markup_mode=None))
    return group


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"yoked {yoked.__version__}")
        raise typer.Exit


def _accept_group_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Declare the options that precede a command. Their callbacks handle them."""


class _LazyGroup(TyperGroup):
    """Holds a placeholder for each command, and builds only the one that is invoked."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if args[0] in COMMANDS:
            self.add_command(build_command(args[0]))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for name, placeholder in self.commands.items():
            placeholder.help = COMMANDS[name].load_summary()
        super().format_commands(ctx, formatter)


def build_command(name: str) -> Any:
    """Return Typer's command object for the command `name`."""
    command = COMMANDS[name]
    parameters = read_parameters(command.load_function())
    if command.printer:
        parameters |= read_parameters(command.printer)
    if command.has_plugin_option:
        parameters |= read_parameters(_load_plugins)

    def invoke_command(**cli_values: Any) -> None:
        try:
            _run_command(command, _parse_values(parameters, cli_values))
        except YokedError as error:
            raise YokedError(_format_error(error, parameters)) from error

    # Typer reads both the signature and the annotations.
    typer_parameters = [parameter.to_typer() for parameter in parameters.values()]
    invoke_command.__signature__ = inspect.Signature(typer_parameters)  # type: ignore[attr-defined]
    invoke_command.__annotations__ = {item.name: item.annotation for item in typer_parameters}

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(name, help=command.load_summary())(invoke_command)
    return typer.main.get_command(app)


def _parse_values(
    parameters: Mapping[str, CliParameter], cli_values: Mapping[str, Any]
) -> dict[str, Any]:
    return {
        name: parameter.parse_value(cli_values[parameter.cli_name])
        for name, parameter in parameters.items()
    }


def _run_command(command: Command, arguments: Mapping[str, Any]) -> None:
    if command.has_plugin_option:
        _load_plugins(arguments["plugin"])
    function = command.load_function()
    result = function(**{name: arguments[name] for name in read_signature(function).parameters})
    if command.printer:
        _, *names = read_signature(command.printer).parameters
        command.printer(result, **{name: arguments[name] for name in names})


def _load_plugins(
    plugin: Annotated[
        list[Path] | None,
        Option(
            "A Python file that registers tasks, players or terms.",
            metavar="FILE",
            syntax=Syntax.PATHS,
        ),
    ] = None,
) -> None:
    for path in plugin or ():
        yoked.load_plugin(path)


def _format_error(error: YokedError, parameters: Mapping[str, CliParameter]) -> str:
    """Return the message, with its `parameter` spelled as on this command's line."""
    if error.parameter is None or error.parameter not in parameters:
        return str(error)
    return str(error).replace(f"`{error.parameter}`", parameters[error.parameter].label)
