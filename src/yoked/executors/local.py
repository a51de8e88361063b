"""Running jobs on this machine's cores."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from pathlib import Path
from typing import Any

lazy import loky

from yoked.core.errors import YokedError
from yoked.core.executor import Executor

SINGLE_THREAD_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


class LocalExecutor(Executor):
    """Runs jobs in a process pool, which starts when it is first needed.

    The pool is loky's, which unlike multiprocessing's works in notebooks and in scripts without a
    main guard.
    """

    def __init__(self, max_worker_count: int | None, output_directory: Path | None) -> None:
        self.core_count = max_worker_count or int(loky.cpu_count())
        self._pool: Any = None
        self._scratch_directory = tempfile.mkdtemp(prefix="yoked-")
        Path(self._scratch_directory, f"{os.getpid()}.main").touch()
        self._cleanup_process = _start_cleanup_process(self._scratch_directory, output_directory)

    def iterate_results[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        worker_count = min(self.core_count, len(jobs))
        if worker_count == 1:
            yield from super().iterate_results(function, jobs)
            return
        try:
            if self._pool is None:
                self._pool = _start_pool(worker_count, self._scratch_directory)
            job_indices = {
                self._pool.submit(function, job): index for index, job in enumerate(jobs)
            }
            for future in as_completed(job_indices):
                yield job_indices[future], future.result()
        except BrokenExecutor:
            raise YokedError(
                "a worker process died, perhaps for lack of memory; finished work is saved, "
                "so repeat the command, and reduce `jobs` if necessary",
                parameter="jobs",
            ) from None

    def close(self) -> None:
        """Shut down the pool, at once if an exception is being handled, and wait for cleanup."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=sys.exception() is not None)
        self._cleanup_process.communicate(b"normal exit")


def _start_cleanup_process(
    scratch_directory: str, output_directory: Path | None
) -> subprocess.Popen[bytes]:
    script_path = Path(__file__).with_name("cleanup.py")
    arguments = [scratch_directory, str(output_directory or "")]
    # Stan writes its draws to cmdstanpy's temporary directory, which a kill would leave behind.
    if stan_directory := getattr(sys.modules.get("cmdstanpy"), "_TMPDIR", None):
        arguments.append(stan_directory)
    return subprocess.Popen(
        [sys.executable, "-IS", str(script_path), *arguments],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


def _start_pool(worker_count: int, scratch_directory: str) -> Any:
    return loky.ProcessPoolExecutor(
        worker_count,
        initializer=_initialize_worker,
        initargs=(scratch_directory,),
        env={**SINGLE_THREAD_ENVIRONMENT, "TMPDIR": scratch_directory},
    )


def _initialize_worker(scratch_directory: str) -> None:
    # As the leader of a process group, a worker can be killed together with its Stan processes.
    if sys.platform != "win32":
        os.setpgid(0, 0)
    Path(scratch_directory, f"{os.getpid()}.worker").touch()
