"""The names that `import yoked` provides."""

import ast
import subprocess
import sys
from pathlib import Path

import yoked

COMPLETION_SCRIPT = """
import rlcompleter, sys
import yoked

print(*rlcompleter.Completer({"yoked": yoked}).attr_matches("yoked.co"))
print(*(name for name in sys.modules if name.startswith("yoked")))
"""


def test_star_import_and_dir_give_exactly_the_imported_names():
    statements = ast.parse(Path(yoked.__file__).read_text()).body
    imports = [statement for statement in statements if isinstance(statement, ast.ImportFrom)]
    expected_names = {alias.name for statement in imports for alias in statement.names}
    assert set(dir(yoked)) == expected_names

    namespace = {}
    exec("from yoked import *", namespace)
    assert namespace.keys() - {"__builtins__"} == expected_names - {"__version__"}
    assert namespace["fit"].__module__ == "yoked.api.fit"


def test_import_and_tab_completion_load_no_submodule():
    output = subprocess.check_output([sys.executable, "-P", "-c", COMPLETION_SCRIPT], text=True)
    completions, module_names = output.splitlines()
    assert completions.rstrip("(") == "yoked.compare"
    assert module_names == "yoked"
