"""Finding a Python that has PsychoPy, or installing one into the user's cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from yoked.core.cache import get_cache_directory
from yoked.core.conda import (
    InstallationError,
    ensure_environment,
    get_activated_path,
    install_conda_packages,
    is_environment_complete,
)
from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.core.progress import make_progress_bar

logger = get_logger(__name__)

LOCATION_VARIABLE = "YOKED_PSYCHOPY"

_LOCATION_HINT = (
    f"set {LOCATION_VARIABLE} to a Python that has PsychoPy or to the directory or app of PsychoPy "
    "Standalone, or unset it"
)
_VERSION = "2026.2"
# On Apple Silicon, NumPy 2.4 selects a version of psychtoolbox that has no wheel.
_REQUIREMENTS = [f"psychopy=={_VERSION}.*", "numpy<2.4", "pylsl>=1.17", "pyserial", "pyzmq"]
_PYTHON_SUBPATHS = [
    "python.exe",
    "Scripts/python.exe",
    "bin/python",
    "bin/python3",
    ".venv/Scripts/python.exe",
    ".venv/bin/python",
    "Contents/MacOS/python",
]
_MAIN_ENVIRONMENT_PREFIXES = ("PYTHON", "VIRTUAL_ENV", "__PYVENV_LAUNCHER__")
# These would make pip install somewhere else than into the environment, or refuse to.
_PIP_DESTINATION_VARIABLES = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT")
_PIP_OVERRIDES = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"}


class Interpreter(NamedTuple):
    """A Python executable, with the environment variables under which it runs."""

    path: Path
    variables: Mapping[str, str]
    hint: str
    """How to correct the installation if PsychoPy does not start."""

    def make_error(self, reason: str) -> YokedError:
        return YokedError(f"PsychoPy does not start in {self.path} ({reason}); {self.hint}")


def is_psychopy_available() -> bool:
    """Return whether `prepare_interpreter` needs no download."""
    return bool(os.environ.get(LOCATION_VARIABLE)) or is_environment_complete(_get_prefix())


def prepare_interpreter() -> Interpreter:
    """Return the Python that `LOCATION_VARIABLE` names, or else yoked's, installed if needed."""
    if location := os.environ.get(LOCATION_VARIABLE):
        return _find_user_interpreter(location)
    prefix = _get_prefix()
    try:
        ensure_environment(prefix, _install_psychopy)
    except InstallationError as error:
        raise YokedError(
            f"PsychoPy could not be installed ({error}); connect to the internet and run `yoked "
            f"doctor`, or set {LOCATION_VARIABLE} to an existing PsychoPy"
        ) from None
    return _get_cached_interpreter(prefix)


def _get_prefix() -> Path:
    return get_cache_directory() / f"psychopy-{_VERSION}"


def _find_user_interpreter(location: str) -> Interpreter:
    # Windows' `set` keeps the quotes around a path with spaces.
    path = Path(location.strip().strip('"')).expanduser().absolute()
    if path.is_dir():
        candidates = [path / subpath for subpath in _PYTHON_SUBPATHS]
        python_path = next((candidate for candidate in candidates if candidate.is_file()), None)
        reason = "is a directory without a Python"
    else:
        match = shutil.which(path) or shutil.which(location)
        is_python = match and Path(match).name.lower().startswith("python")
        python_path = Path(match).absolute() if match and is_python else None
        reason = "is not a Python executable" if match or path.exists() else "does not exist"
    if python_path is None:
        raise YokedError(f"{LOCATION_VARIABLE} is {location}, which {reason}; {_LOCATION_HINT}")
    variables = _get_isolated_variables()
    if python_path.parent.name == "MacOS":
        # The Python of the macOS app finds its library only through this variable.
        variables["PYTHONHOME"] = str(python_path.parents[1] / "Resources")
    return Interpreter(python_path, variables, _LOCATION_HINT)


def _get_cached_interpreter(prefix: Path) -> Interpreter:
    variables = _get_isolated_variables()
    variables["PYTHONNOUSERSITE"] = "1"
    hint = f"delete {prefix} to have it installed again"
    if sys.platform == "win32":
        variables["PATH"] = get_activated_path(prefix)
        return Interpreter(prefix / "python.exe", variables, hint)
    return Interpreter(prefix / "bin/python", variables, hint)


def _get_isolated_variables() -> dict[str, str]:
    """Return the environment variables, without those that configure the main Python."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_MAIN_ENVIRONMENT_PREFIXES)
    }


def _install_psychopy(prefix: Path) -> None:
    logger.info(
        "Installing PsychoPy %s and its Python into %s (a download of about 500 MB, once). "
        "To use an existing PsychoPy instead, set %s.",
        _VERSION,
        prefix,
        LOCATION_VARIABLE,
    )
    specifications = ["python=3.11", "pip"]
    if sys.platform == "win32":
        # PsychoPy requires pywinhook, whose release on PyPI needs a compiler and SWIG.
        specifications.append("pywinhook")
    install_conda_packages(prefix, specifications)
    _install_requirements(_get_cached_interpreter(prefix), prefix.with_name(f"{prefix.name}.log"))


def _install_requirements(interpreter: Interpreter, log_path: Path) -> None:
    """Install `_REQUIREMENTS` with pip, which follows the user's index and proxy settings."""
    command = [str(interpreter.path), "-P", "-u", "-m", "pip", "install", "--prefer-binary"]
    command += ["--no-input", "--no-warn-script-location", *_REQUIREMENTS]
    variables = {**interpreter.variables, **_PIP_OVERRIDES, "PYTHONUTF8": "1"}
    for name in _PIP_DESTINATION_VARIABLES:
        variables.pop(name, None)
    reason = "pip failed"
    with (
        log_path.open("w", encoding="utf-8") as log_file,
        make_progress_bar("Installing PsychoPy", None, " packages") as progress_bar,
        subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                log_file.write(line)
                if line.startswith("Collecting "):
                    progress_bar.update()
                elif line.startswith("Installing collected"):
                    progress_bar.set_postfix_str("unpacking, which takes a few minutes")
                elif line.lower().startswith("error: "):
                    reason = line.partition(": ")[2].strip()
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise InstallationError(f"{reason}; see {log_path}")
