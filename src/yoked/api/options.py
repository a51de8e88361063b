"""The annotations that declare a command's options, and the options that commands share.

Each parameter of a command's function is ``Annotated[TYPE, Option(...)]`` or
``Annotated[TYPE, Argument(...)]``. The command line and the docstring's `Parameters` section
are both generated from that declaration.

`yoked --help` imports every command's module. Those modules therefore import the lower layers
with `lazy import`, and `read_signature` reads their annotations without resolving those imports.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Annotated, Any

from yoked.api.signatures import read_annotations
lazy from yoked.core.files import PathLike
lazy from yoked.data.importing.participants import Participants
lazy from yoked.data.loading import Records
lazy from yoked.modeling.inference.results import FitsLike

_DOCSTRING_WIDTH = 88
_SECTION_HEADER = re.compile(r"^(?=\w[\w ]*\n-{3,}$)", re.MULTILINE)


class Syntax(Enum):
    """How a value is written on the command line, and what the function receives."""

    SCALAR = auto()
    """A `bool`, `int` or `float` if that is the annotated type, and otherwise a `str`."""
    PATH = auto()
    PATHS = auto()
    """Repeatable; a list of paths."""
    STRINGS = auto()
    """Repeatable; a list of strings."""
    COMMA_LIST = auto()
    """``A,B``; a list of strings."""
    COMMA_LISTS = auto()
    """Repeatable ``A,B``; one list of strings."""
    PAIR = auto()
    """``KEY=VALUE``; a dictionary."""
    PAIRS = auto()
    """Repeatable ``KEY=VALUE``; one dictionary."""
    JSON = auto()


@dataclass(frozen=True, repr=False)
class Declaration:
    """What the command line and the docstring need to know about one parameter.

    Parameters
    ----------
    help
        The description in both `--help` and the docstring.
    metavar
        The placeholder for the value in `--help`.
    name
        The name on the command line, without dashes, if it differs from the parameter's.
    python_help
        Further sentences that apply only to Python callers.
    cli_default
        The default on the command line, if it differs from the function's.
    is_required
        Whether the command line requires a value although the function has a default.
    """

    help: str
    _: KW_ONLY
    metavar: str | None = None
    syntax: Syntax = Syntax.SCALAR
    name: str | None = None
    python_help: str = ""
    cli_default: object = inspect.Parameter.empty
    is_required: bool = False

    def __repr__(self) -> str:
        # `help()` prints the signature above the docstring, which already holds the text.
        return f"{type(self).__name__}(...)"


class Option(Declaration):
    """Declares a parameter that the command line takes as a flag."""


class Argument(Declaration):
    """Declares a parameter that the command line takes by position."""


def find_declaration(annotation: object) -> Declaration | None:
    """Return the `Option` or `Argument` in an `Annotated` type, if it has one."""
    for metadata in getattr(annotation, "__metadata__", ()):
        if isinstance(metadata, Declaration):
            return metadata
    return None


def document_parameters[Function: Callable[..., Any]](function: Function) -> Function:
    """Add a `Parameters` section to a command's docstring, before any other section."""
    lines = ["Parameters", "----------"]
    for name, annotation in read_annotations(function).items():
        if declaration := find_declaration(annotation):
            description = f"{declaration.help} {declaration.python_help}"
            lines.append(name)
            lines += [f"    {line}" for line in _wrap_text(description.rstrip())]
    docstring = inspect.cleandoc(function.__doc__ or "")
    introduction, *sections = _SECTION_HEADER.split(docstring, maxsplit=1)
    function.__doc__ = "\n\n".join([introduction.rstrip(), "\n".join(lines), *sections])
    return function


def _wrap_text(text: str) -> list[str]:
    # `yoked --help` runs this for every option, and most descriptions fit on one line.
    return textwrap.wrap(text, _DOCSTRING_WIDTH) if len(text) > _DOCSTRING_WIDTH else [text]


AGENT_NAMES = "random, optimal, ucb, thompson, gittins, rnn, rnn:explorer, rnn:PATH or model:NAME"
TASK_NAMES = "restless, bandit, novelty, beads, patch or sampling"

type RecordsArgument = Annotated[
    Records,
    Argument(
        "Files or directories of records.",
        metavar="RECORDS...",
        syntax=Syntax.PATHS,
        python_help="Also DataFrames.",
    ),
]
type FitsArgument = Annotated[
    FitsLike,
    Argument(
        "Directories that fit wrote.",
        metavar="FITS...",
        syntax=Syntax.PATHS,
        python_help="Also the results of `fit`.",
    ),
]
type TaskArgument = Annotated[str, Argument("The task.")]

type ReportDirectoryOption = Annotated[
    PathLike | None,
    Option(
        "The directory for the report and its tables.",
        metavar="DIR",
        syntax=Syntax.PATH,
        python_help="By default nothing is written.",
        is_required=True,
    ),
]
type OutputDirectoryOption = Annotated[
    PathLike, Option("The directory to write to.", metavar="DIR", syntax=Syntax.PATH)
]
type OutputCsvOption = Annotated[
    PathLike | None,
    Option(
        "The file to write.",
        metavar="CSV",
        syntax=Syntax.PATH,
        python_help="By default nothing is written.",
        is_required=True,
    ),
]
type ConfigOption = Annotated[
    PathLike | None, Option("A study file.", metavar="FILE", syntax=Syntax.PATH)
]

type UnblindingOption = Annotated[
    Participants | None,
    Option(
        "A table that names blinded conditions, with the columns player, visit and condition, or "
        "player, visit1, visit2 and so on.",
        metavar="FILE",
        syntax=Syntax.PATH,
        python_help="Also a DataFrame.",
    ),
]
type TaskFilterOption = Annotated[
    str | None, Option("The task to select, if the records hold several.")
]
type ModelsOption = Annotated[
    str | Iterable[str], Option("Model names such as kalman+EDP, or all.", metavar="NAME,...")
]
type FittedModelsOption = Annotated[
    str | Iterable[str] | None, Option("By default all fitted models.", metavar="NAME,...")
]
type HierarchicalOption = Annotated[
    bool, Option("All players in one model, with means for each group and condition.")
]
type PriorsOption = Annotated[
    str,
    Option("The set of priors; the default ones follow the payoff scale.", metavar="default|paper"),
]
type RecipeOption = Annotated[str, Option("fast, paper or explorer.")]

type SeedOption = Annotated[int, Option("The seed of all random numbers.")]
type OptionalSeedOption = Annotated[
    int | None, Option("By default a random seed, which is recorded.")
]
type JobsOption = Annotated[int | None, Option("Parallel processes; by default one per core.")]
type ClusterOption = Annotated[
    str | None,
    Option("Run on SLURM, as in partition=short,time=60,memory=4.", metavar="slurm|KEY=VALUE,..."),
]

type SpeedOption = Annotated[float, Option("The speed on the screen, as a multiple of real time.")]
type TimeoutOption = Annotated[float, Option("Seconds to wait for a ZeroMQ message.")]
type KeysOption = Annotated[
    PathLike | None,
    Option("CURVE keys, required beyond loopback.", metavar="DIR", syntax=Syntax.PATH),
]

type SettingValues = Mapping[str, Any] | None


def make_settings_option(description: str) -> Option:
    """Return the `--set` option. `description` says which settings the command takes."""
    return Option(
        f"{description} `yoked settings` lists them.",
        metavar="KEY=VALUE",
        syntax=Syntax.PAIRS,
        name="set",
    )
