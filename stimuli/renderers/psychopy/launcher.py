"""The script that starts `program` in PsychoPy's Python, where yoked is not installed."""

import platform
import runpy
import sys

_MIN_VERSION = (3, 10)

if __name__ == "__main__":
    if sys.version_info < _MIN_VERSION:
        sys.exit("it is Python " + platform.python_version() + ", but 3.10 or later is required")
    runpy.run_module("program", run_name="__main__")
