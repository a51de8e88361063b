"""Executors that run independent jobs on this machine's cores or on a SLURM cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from yoked.core.errors import YokedError
from yoked.core.executor import Executor
from yoked.executors.local import LocalExecutor
from yoked.executors.pickling import register_lazy_import_reducer
lazy from yoked.executors.slurm import SlurmExecutor


@contextmanager
def open_executor(
    jobs: int | None, cluster: str | None, output_directory: Path | None
) -> Iterator[Executor]:
    """Yield the executor for a command's `jobs` and `cluster` arguments.

    Parameters
    ----------
    jobs
        The maximum number of concurrent jobs. By default, all cores or 32 SLURM tasks.
    cluster
        None for this machine, or else "slurm" or `ClusterSettings` as `KEY=VALUE,...`.
    output_directory
        The directory that the jobs write to. A cluster's nodes must have access to it.
    """
    if jobs is not None and jobs < 1:
        raise YokedError(f"`jobs` must be at least 1, not {jobs}", parameter="jobs")
    register_lazy_import_reducer()
    if cluster is None:
        with closing(LocalExecutor(jobs, output_directory)) as executor:
            yield executor
        return
    if output_directory is None:
        raise YokedError(
            "a run on a cluster needs an `out` directory that its nodes can access", parameter="out"
        )
    yield SlurmExecutor(cluster, jobs, output_directory)
