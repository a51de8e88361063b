"""The interface between fit jobs and a method that samples one player's posterior."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from yoked.modeling.inference.jobs import Job
from yoked.modeling.inference.sampling import Posterior

type SampleFunction = Callable[[Job], Posterior]
"""Runs in a worker process, so it must be picklable. Raises `YokedError` if sampling fails."""


class InferenceBackend(ABC):
    """Draws from posteriors. Scores, storage and comparison use only the draws that it returns."""

    name: ClassVar[str]

    @abstractmethod
    def prepare_jobs(self, jobs: Sequence[Job]) -> list[SampleFunction]:
        """Do the work that jobs share, such as compilation, and return one function per job."""

    def compute_fingerprint(self, job: Job) -> str:
        """Return text that identifies any code besides Python's that samples `job.model`.

        It is part of the cache key, as is the Python code of the backend.
        """
        return ""
