"""Running jobs on a SLURM cluster, through submitit.

Jobs are split into batches. Each batch runs as one task of a SLURM job array.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self
from uuid import uuid4

from pydantic import Field
lazy import submitit
lazy from submitit.core.utils import pickle_load

from yoked.core.errors import YokedError, format_list
from yoked.core.executor import Executor
from yoked.core.settings import Settings
from yoked.executors.local import SINGLE_THREAD_ENVIRONMENT

_DEFAULT_MAX_TASK_COUNT = 32
_RESULT_POLL_SECONDS = 0.2
_QUEUE_POLL_SECONDS = 5
# Without --all, squeue omits jobs in hidden partitions.
_LIST_JOBS_COMMAND = ("squeue", "--all", "--noheader", "--array", "--format=%i")
# clean_env also removes these, which configure sbatch and do not describe an enclosing job.
_CONFIGURATION_VARIABLES = (
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SBATCH_ACCOUNT",
    "SBATCH_PARTITION",
    "SBATCH_QOS",
    "SBATCH_RESERVATION",
)


class ClusterSettings(Settings):
    partition: str | None = Field(default=None, pattern=r"^[\w.-]+$")
    """The partition to submit to; by default the cluster's."""
    account: str | None = Field(default=None, pattern=r"^[\w.-]+$")
    """The account to charge."""
    time: int = Field(default=240, ge=1)
    """The time limit of each batch of jobs, in minutes."""
    memory: float = Field(default=4, gt=0)
    """The memory limit of each batch of jobs, in gigabytes."""

    @classmethod
    def from_option(cls, text: str) -> Self:
        """Parse `KEY=VALUE,...`, or `slurm` for the defaults."""
        pairs = (item.strip().partition("=") for item in text.split(","))
        return cls.parse({key: value for key, _, value in pairs if key not in ("", "slurm")})


class _JobOutcome(NamedTuple):
    result: Any
    error_message: str
    """Empty if the job succeeded."""


class SlurmExecutor(Executor):
    """Distributes jobs over an array of as many tasks as may run concurrently."""

    def __init__(self, cluster: str, max_task_count: int | None, output_directory: Path) -> None:
        self._settings = ClusterSettings.from_option(cluster)
        self._max_task_count = max_task_count or _DEFAULT_MAX_TASK_COUNT
        self._log_root = output_directory.absolute() / "slurm"
        if not shutil.which("sbatch"):
            raise YokedError(
                "`cluster` needs SLURM's sbatch, which is not on this machine's PATH",
                parameter="cluster",
            )

    def iterate_results[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        log_directory = self._log_root / uuid4().hex[:8]
        task_count = min(self._max_task_count, len(jobs))
        batch_indices = [range(offset, len(jobs), task_count) for offset in range(task_count)]
        batches = [[jobs[index] for index in job_indices] for job_indices in batch_indices]
        tasks = self._submit_array(partial(_run_batch, function), batches, log_directory)
        pending_tasks = dict(zip(batch_indices, tasks, strict=True))
        error_messages: dict[str, str] = {}
        lost_job_names: list[str] = []
        try:
            for job_indices, outcomes in _iterate_finished_tasks(pending_tasks):
                if outcomes is None:
                    lost_job_names += [str(jobs[index]) for index in job_indices]
                    continue
                for index, outcome in zip(job_indices, outcomes, strict=True):
                    if outcome.error_message:
                        error_messages[str(jobs[index])] = outcome.error_message
                    else:
                        yield index, outcome.result
        finally:
            for task in pending_tasks.values():
                task.cancel(check=False)
        if error_messages or lost_job_names:
            raise _make_failure_error(error_messages, lost_job_names, log_directory)
        shutil.rmtree(log_directory, ignore_errors=True)
        if not any(self._log_root.iterdir()):
            self._log_root.rmdir()

    def _submit_array(
        self, function: Callable[..., Any], batches: list[Any], log_directory: Path
    ) -> list[Any]:
        """Submit ``function(batch)`` for each batch, and return submitit's handles."""
        try:
            submitter = submitit.AutoExecutor(log_directory, cluster="slurm")
        except ModuleNotFoundError:
            raise YokedError(
                "a cluster needs submitit; in yoked's source directory, run: "
                'pip install ".[cluster]"'
            ) from None
        submitter.update_parameters(**self._make_submission_parameters())
        configuration = {
            name: value for name, value in os.environ.items() if name in _CONFIGURATION_VARIABLES
        }
        try:
            # Tasks must not inherit the resource limits of a job that submits them.
            with submitit.helpers.clean_env():
                os.environ.update(configuration)
                return list(submitter.map_array(function, batches))
        except submitit.core.utils.FailedJobError as error:
            reason = " ".join(str(error).split())
            raise YokedError(f"SLURM refused the jobs: {reason}") from None

    def _make_submission_parameters(self) -> dict[str, Any]:
        environment = _make_task_environment()
        parameters = {
            "name": "yoked",
            "timeout_min": self._settings.time,
            "slurm_mem": f"{round(1024 * self._settings.memory)}M",
            "slurm_array_parallelism": self._max_task_count,
            "slurm_signal_delay_s": 0,
            "slurm_setup": [
                f"export {name}={shlex.quote(value)}" for name, value in environment.items()
            ],
        }
        if self._settings.partition:
            parameters["slurm_partition"] = self._settings.partition
        if self._settings.account:
            parameters["slurm_account"] = self._settings.account
        return parameters


def _make_task_environment() -> dict[str, str]:
    """Give tasks this process's import path, without their working directory in front."""
    import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    return {**SINGLE_THREAD_ENVIRONMENT, "PYTHONSAFEPATH": "1", "PYTHONPATH": import_path}


def _run_batch[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job]
) -> list[_JobOutcome]:
    """Run each job, so that an exception in one does not affect the others."""
    outcomes = []
    for job in jobs:
        try:
            outcomes.append(_JobOutcome(function(job), ""))
        except Exception as error:
            outcomes.append(_JobOutcome(None, str(error) or repr(error)))
    return outcomes


def _iterate_finished_tasks(
    pending_tasks: dict[range, Any],
) -> Iterator[tuple[range, list[_JobOutcome] | None]]:
    """Remove each task from `pending_tasks` when it ends, and yield its job indices and outcomes.

    The outcomes are None if the task failed as a whole, or left the queue without a result.
    """
    last_queue_poll_time = time.monotonic()
    dequeued_batches: set[range] = set()
    while pending_tasks:
        time.sleep(_RESULT_POLL_SECONDS)
        finished_batches = {
            batch for batch, task in pending_tasks.items() if task.paths.result_pickle.exists()
        }
        if time.monotonic() - last_queue_poll_time > _QUEUE_POLL_SECONDS:
            # A result may reach a shared disk late, so a task that has left the queue counts as
            # finished only one poll later.
            finished_batches |= dequeued_batches & pending_tasks.keys()
            last_queue_poll_time = time.monotonic()
            if (queued_ids := _list_queued_ids()) is not None:
                dequeued_batches = {
                    batch for batch, task in pending_tasks.items() if task.job_id not in queued_ids
                }
        for batch in finished_batches:
            yield batch, _read_outcomes(pending_tasks.pop(batch))


def _list_queued_ids() -> list[str] | None:
    """Return the ids of this user's SLURM jobs, or None if squeue fails.

    Unlike sacct, squeue also works where accounting is disabled.
    """
    command = [*_LIST_JOBS_COMMAND, f"--user={os.getuid()}"]
    process = subprocess.run(command, capture_output=True, text=True)
    return process.stdout.split() if process.returncode == 0 else None


def _read_outcomes(task: Any) -> list[_JobOutcome] | None:
    if not task.paths.result_pickle.exists():
        return None
    status, outcomes = pickle_load(task.paths.result_pickle)
    return outcomes if status == "success" else None


def _make_failure_error(
    error_messages: dict[str, str], lost_job_names: list[str], log_directory: Path
) -> YokedError:
    job_names = format_list([*error_messages, *lost_job_names], limit=8)
    cause = next(iter(error_messages.values()), "a task ran out of time or memory, or was killed")
    return YokedError(
        f"these jobs failed on the cluster: {job_names} ({cause}; see {log_directory}); "
        "finished work is saved, so repeat the command for the rest"
    )
