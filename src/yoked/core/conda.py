"""Environments in the user's cache, with packages from conda-forge."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast
lazy import asyncio
lazy from concurrent.futures import ThreadPoolExecutor

lazy import rattler
lazy from filelock import FileLock
lazy from rattler.shell import ActivationVariables, activate

from yoked.core.logs import get_logger

logger = get_logger(__name__)

_COMPLETION_FILE_NAME = "complete"


class InstallationError(Exception):
    """An installer has failed. The message is its reason, in one line."""


def is_environment_complete(prefix: Path) -> bool:
    return (prefix / _COMPLETION_FILE_NAME).exists()


def ensure_environment(prefix: Path, install: Callable[[Path], None]) -> None:
    """Call `install(prefix)` under a lock, unless an earlier call has completed.

    The files of an interrupted installation are removed first.
    """
    if is_environment_complete(prefix):
        return
    lock = FileLock(f"{prefix}.lock")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        logger.info("Waiting for another process that is installing into %s.", prefix)
        lock.acquire()
    try:
        if not is_environment_complete(prefix):
            shutil.rmtree(prefix, ignore_errors=True)
            install(prefix)
            (prefix / _COMPLETION_FILE_NAME).touch()
    finally:
        lock.release()


def install_conda_packages(prefix: Path, specifications: Sequence[str]) -> None:
    """Create an environment at `prefix` with `specifications`, such as "python=3.11"."""

    async def solve_and_install() -> None:
        packages = await rattler.solve(
            ["conda-forge"], specifications, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(packages, prefix, show_progress=sys.stderr.isatty())

    try:
        # A notebook already runs an event loop in this thread.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, solve_and_install()).result()
    except Exception as error:
        raise InstallationError(str(error).partition("\n")[0]) from None


def get_activated_path(prefix: Path) -> str:
    """Return PATH with the environment activated. On Windows it adds six directories."""
    # rattler annotates `path` as one Path, but returns a list of them.
    directories = cast("list[Path]", activate(prefix, ActivationVariables()).path)
    return os.pathsep.join(map(str, directories))
