"""A process that outlives a `LocalExecutor`, even a killed one, and removes its leftovers.

Usage: ``python -IS cleanup.py SCRATCH_DIRECTORY OUTPUT_DIRECTORY [DIRECTORY...]``, so only the
standard library is available. Each process of the executor has a file `PID.main` or `PID.worker`
in the scratch directory. Cleanup starts when standard input closes: after a message if the
executor was closed, and without one if its process was killed.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path


def main(scratch_directory: str, output_directory: str, *directories_to_remove: str) -> None:
    """Wait for the executor to end, and clean up.

    `output_directory` may be empty. `directories_to_remove` are removed only after a kill, since
    their owners remove them at a normal exit.
    """
    is_normal_exit = bool(sys.stdin.read())
    _kill_workers(Path(scratch_directory), is_normal_exit)
    if output_directory:
        process_ids = {path.stem for path in Path(scratch_directory).iterdir()}
        _remove_partial_files(Path(output_directory), process_ids)
    shutil.rmtree(scratch_directory, ignore_errors=True)
    if not is_normal_exit:
        for directory in directories_to_remove:
            shutil.rmtree(directory, ignore_errors=True)


def _kill_workers(scratch_directory: Path, is_normal_exit: bool) -> None:
    for pid_path in scratch_directory.glob("*.worker"):
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(int(pid_path.stem), signal.SIGKILL)
            elif not is_normal_exit:
                os.kill(int(pid_path.stem), signal.SIGTERM)


def _remove_partial_files(directory: Path, process_ids: set[str]) -> None:
    """Remove these processes' files `.PID-UUID.partial`, which `write_atomically` creates."""
    for path in directory.rglob(".*.partial"):
        process_id, _, _ = path.name.removeprefix(".").partition("-")
        if process_id in process_ids:
            path.unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
