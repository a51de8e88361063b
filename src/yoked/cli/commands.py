"""The table of commands, in the order of `yoked --help`."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import yoked
from yoked.cli.printers import analysis, networks, play, records


class Command(NamedTuple):
    """A public function, and the printer of its result.

    The printer receives the result first. Its other parameters receive the function's arguments
    of the same names, or declare options that only affect printing.
    """

    function_name: str
    printer: Callable[..., None] | None
    has_plugin_option: bool = True

    def load_function(self) -> Callable[..., Any]:
        """Return the public function, importing its module."""
        function: Callable[..., Any] = getattr(yoked, self.function_name)
        return function

    def load_summary(self) -> str:
        """Return the first line of the function's docstring."""
        docstring = inspect.getdoc(self.load_function()) or ""
        return docstring.partition("\n")[0]


COMMANDS = {
    "run": Command("run", play.print_records_path),
    "agent": Command("agent", play.print_episode_count),
    "keys": Command("keys", play.print_key_instructions, has_plugin_option=False),
    "solve": Command("solve", play.print_solution),
    "settings": Command("settings", play.print_text),
    "study": Command("study", play.print_study),
    "doctor": Command("doctor", play.print_system_checks, has_plugin_option=False),
    "replay": Command("replay", play.print_decision_count),
    "import": Command("import_records", printer=None),
    "summary": Command("summary", records.print_summary),
    "participants": Command("participants", records.print_participants, has_plugin_option=False),
    "export": Command("export", records.print_export_path),
    "datasets": Command("datasets", records.print_datasets, has_plugin_option=False),
    "fit": Command("fit", analysis.print_convergence),
    "compare": Command("compare", analysis.print_comparison),
    "check": Command("check", analysis.print_predictive_checks),
    "recover": Command("recover", analysis.print_recovery),
    "regressors": Command("regressors", records.print_row_count),
    "program": Command("program", play.print_text),
    "values": Command("values", records.print_row_count),
    "shadow": Command("shadow", analysis.print_shadowing),
    "train": Command("train", networks.print_run_command),
    "sweep": Command("sweep", networks.print_sweep),
    "activity": Command("activity", networks.print_activity),
    "demo": Command("demo", analysis.print_demo, has_plugin_option=False),
    "replicate": Command("replicate", analysis.print_replication, has_plugin_option=False),
    "power": Command("power", analysis.print_power),
}
