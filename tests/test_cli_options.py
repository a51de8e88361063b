"""Commands that are built from the signatures of the public functions."""

import functools
import inspect
from pathlib import Path

import pytest
import typer

import yoked
from yoked.cli.builder import build_command
from yoked.cli.commands import COMMANDS
from yoked.cli.parameters import read_parameters


def invoke_with_error(monkeypatch, command_line, error):
    """Invoke a command whose function raises `error`; return its arguments and the message."""
    name, *cli_arguments = command_line.split()
    arguments = {}

    @functools.wraps(COMMANDS[name].load_function())
    def raise_error(**keywords):
        arguments.update(keywords)
        raise error

    monkeypatch.setattr(yoked, COMMANDS[name].function_name, raise_error)
    with pytest.raises(yoked.YokedError) as exception_info:
        build_command(name)(cli_arguments, standalone_mode=False)
    return arguments, str(exception_info.value)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_parameter_is_in_the_help_and_the_docstring(name, capsys):
    function = COMMANDS[name].load_function()
    parameters = read_parameters(function)
    assert list(parameters) == list(inspect.signature(function).parameters)

    build_command(name)(["--help"], standalone_mode=False)
    # Line wrapping differs, so whitespace is ignored.
    help_text = "".join(capsys.readouterr().out.split())
    docstring = "".join(function.__doc__.split())
    for parameter in parameters.values():
        description = "".join(parameter.declaration.help.split())
        assert description in help_text
        assert description in docstring


@pytest.mark.parametrize("name", [name for name in COMMANDS if COMMANDS[name].printer])
def test_printer_parameters_are_function_arguments_or_options(name):
    command = COMMANDS[name]
    _, *printer_names = inspect.signature(command.printer).parameters
    valid_names = read_parameters(command.load_function()) | read_parameters(command.printer)
    assert set(printer_names) <= valid_names.keys()


@pytest.mark.parametrize(
    ("command_line", "expected_arguments"),
    [
        ("run --player ucb", {"task": None, "out": Path("records"), "schedule": ()}),
        ("run --player ucb --set a=1 --set b=x=y", {"settings": {"a": "1", "b": "x=y"}}),
        ("run --player ucb --seed 3 --speed 2 --watch", {"seed": 3, "speed": 2.0, "watch": True}),
        ("import a b --miss x,y", {"files": [Path("a"), Path("b")], "misses": ["x", "y"]}),
        ("import a --where b=1,2 --where c!=3", {"where": ["b=1,2", "c!=3"]}),
        ("shadow a --out b --player ucb,rnn --player c", {"player": ["ucb", "rnn", "c"]}),
        ('solve beads --state {"draws":[1]}', {"state": {"draws": [1]}}),
        ("study a.toml", {"path": Path("a.toml"), "new": False}),
        (
            "power --model delta --effect beta=1 --out a",
            {"effect": {"beta": "1"}, "truth": {}, "people": "10,20,40,80"},
        ),
    ],
)
def test_text_is_converted_to_function_arguments(command_line, expected_arguments, monkeypatch):
    arguments, _ = invoke_with_error(monkeypatch, command_line, yoked.YokedError("stop"))
    assert {name: arguments[name] for name in expected_arguments} == expected_arguments


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("import a --column player", "--column takes KEY=VALUE, not 'player'"),
        ("solve beads --set q=1 --set q=2", "--set gives q two different values"),
        ("solve beads --state {", "--state is not JSON"),
    ],
)
def test_malformed_text_is_rejected_before_the_call(command_line, expected_message, monkeypatch):
    arguments, message = invoke_with_error(monkeypatch, command_line, AssertionError())
    assert not arguments
    assert expected_message in message


def test_an_optional_keyword_can_be_a_required_flag():
    with pytest.raises(typer.TyperException) as exception_info:
        build_command("compare")(["fits"], standalone_mode=False)
    assert "--out" in exception_info.value.format_message()


@pytest.mark.parametrize(
    ("command_line", "parameter", "expected_label"),
    [
        ("import a", "rt_unit", "--rt-unit"),
        ("import a", "misses", "--miss"),
        ("import a", "settings", "--set"),
        ("import a", "files", "FILE"),
        ("import a", "task", "--task"),
        ("solve beads", "task", "TASK"),
        ("solve beads", "jobs", "`jobs`"),
    ],
)
def test_an_error_shows_its_parameter_as_a_flag(
    command_line, parameter, expected_label, monkeypatch
):
    error = yoked.YokedError(f"`{parameter}` is invalid for `seed`", parameter=parameter)
    _, message = invoke_with_error(monkeypatch, command_line, error)
    assert message == f"{expected_label} is invalid for `seed`"


def test_datasets_prints_the_downloaded_paths(monkeypatch, capsys):
    def download_dataset(name, *, mirror):
        return [Path(mirror, "choices.csv"), Path(mirror, "walk.csv")]

    monkeypatch.setattr("yoked.data.datasets.download", download_dataset)
    build_command("datasets")(["tuzsus2024", "--mirror", "cache"], standalone_mode=False)
    output = capsys.readouterr().out
    assert output.count("Credit: ") == 1
    assert f"Saved:  {Path('cache', 'walk.csv')}" in output
    assert "choices.csv" in output.partition("Import: ")[2]
