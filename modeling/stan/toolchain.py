"""Finding CmdStan, or installing it with a C++ compiler into the user's cache."""

import hashlib
import os
import stat
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import cmdstanpy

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

logger = get_logger(__name__)

_VERSION = "2.39"
_MIN_VERSION = (2, 37)


def is_installed() -> bool:
    """Return whether CmdStan is usable without a download."""
    if _find_user_installation():
        return True
    return is_environment_complete(get_cache_directory() / f"cmdstan-{_VERSION}")


def is_managed_installation() -> bool:
    """Return whether the CmdStan in use is the one that yoked installs, with its compiler."""
    return activate_cmdstan().resolve().is_relative_to(get_cache_directory().resolve())


def get_cmdstan_version() -> str:
    if _find_user_installation():
        return ".".join(map(str, cmdstanpy.cmdstan_version() or ()))
    return _VERSION


@cache
def activate_cmdstan() -> Path:
    """Configure CmdStan for this process and its children, and return its directory."""
    if user_installation := _find_user_installation():
        return user_installation
    prefix = get_path_without_spaces(get_cache_directory()) / f"cmdstan-{_VERSION}"
    ensure_environment(prefix, _install_cmdstan)
    binary_directory = prefix / ("Library/bin" if sys.platform == "win32" else "bin")
    os.environ["CMDSTAN"] = str(binary_directory / "cmdstan")
    os.environ["PATH"] = get_activated_path(prefix)
    # The system's compiler cannot link against this CmdStan's libraries.
    compilers = [*binary_directory.glob("*-g++*"), *binary_directory.glob("*-clang++")]
    if compilers:
        os.environ["CXX"] = compilers[0].name
    return binary_directory / "cmdstan"


def _find_user_installation() -> Path | None:
    """Return the CmdStan that cmdstanpy finds, unless it is older than `_MIN_VERSION`."""
    with cmdstanpy.disable_logging(), suppress(ValueError):
        directory = Path(cmdstanpy.cmdstan_path())
        if (cmdstanpy.cmdstan_version() or ()) >= _MIN_VERSION:
            return directory
    return None


def _install_cmdstan(prefix: Path) -> None:
    logger.info(
        "Installing CmdStan %s and its compiler from conda-forge into %s "
        "(a download of about 200 MB, once).",
        _VERSION,
        prefix,
    )
    try:
        install_conda_packages(prefix, [f"cmdstan={_VERSION}"])
    except InstallationError as error:
        raise YokedError(
            f"CmdStan could not be installed ({error}); connect to the internet once, or set "
            "CMDSTAN to an installation of version 2.37 or later"
        ) from None


def get_path_without_spaces(directory: Path) -> Path:
    """Return `directory`, or a symbolic link to it if its path has a space, which breaks `make`.

    The link's path is stable, because compiled programs locate their libraries through it.
    """
    if " " not in str(directory):
        return directory
    if sys.platform == "win32":
        raise YokedError(
            f"CmdStan cannot be installed in {directory}; set YOKED_CACHE to a path without spaces"
        )
    link_directory = Path(f"/tmp/yoked-{os.getuid()}")
    link_directory.mkdir(mode=0o700, exist_ok=True)
    status = link_directory.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o77 or not stat.S_ISDIR(status.st_mode):
        raise YokedError(
            f"{link_directory} is not private to you; set YOKED_CACHE to a path without spaces"
        )
    link_path = link_directory / hashlib.sha256(bytes(directory)).hexdigest()[:16]
    with suppress(FileExistsError):
        link_path.symlink_to(directory)
    return link_path
