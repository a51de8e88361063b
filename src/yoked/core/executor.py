"""The interface through which the library runs independent jobs."""

from collections.abc import Callable, Iterator, Sequence

from yoked.core.progress import make_progress_bar


class Executor:
    """Runs jobs serially in this process. Parallel subclasses override `iterate_results`."""

    core_count = 1
    """The number of processes that one job may use, if it is the only job."""

    def run_jobs[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job], description: str
    ) -> list[Result]:
        """Return ``[function(job) for job in jobs]``, with a progress bar.

        Error messages identify a failed job by ``str(job)``.
        """
        if not jobs:
            return []
        results = {}
        with make_progress_bar(description, len(jobs), "job") as progress_bar:
            for index, result in self.iterate_results(function, jobs):
                results[index] = result
                progress_bar.update()
        return [results[index] for index in range(len(jobs))]

    def iterate_results[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        """Yield the index and the result of each job, in order of completion."""
        return enumerate(map(function, jobs))
