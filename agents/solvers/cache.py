"""The disk cache of solutions that are slow to compute."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from yoked.agents.solvers.base import Solver
from yoked.core.cache import get_cache_directory
from yoked.core.errors import YokedError
from yoked.core.files import compute_hash
from yoked.data.storage.tensors import SUFFIX, read_arrays, write_arrays
from yoked.experiment.kalman import KalmanFilter
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.task import Arrays, Task

_AGENTS_DIRECTORY = Path(__file__).parents[1]


def load_or_solve(
    solver: Solver, task: Task, parameters: object, compute_solution: Callable[[], Arrays]
) -> Arrays:
    """Return the cached result of `compute_solution`, and compute it if there is none.

    Parameters
    ----------
    solver, task
        Their types select the source files that are part of the cache key.
    parameters
        All values that the solution depends on. Their `repr` is part of the cache key.
    """
    sources = [path.read_bytes() for path in list_source_files(type(solver), type(task))]
    key = compute_hash(type(solver).__qualname__, parameters, *sources)
    path = get_cache_directory() / "solutions" / f"{key}{SUFFIX}"
    with suppress(FileNotFoundError, YokedError):
        solution, _ = read_arrays(path, "solution")
        return solution
    solution = compute_solution()
    write_arrays(path, "solution", solution, {"settings": repr(parameters)})
    return solution


def list_source_files(solver_type: type[Solver], task_type: type[Task]) -> list[Path]:
    """Return the files whose code can affect a solution.

    These include every module of this package, so that code can move without leaving the key.
    Approximate solvers simulate the task and the belief, so their code counts too.
    """
    classes = [
        *(base for base in solver_type.__mro__ if issubclass(base, Solver)),
        *(base for base in task_type.__mro__ if issubclass(base, Task)),
        KalmanFilter,
        EpisodeBatch,
    ]
    class_files = [Path(inspect.getfile(cls)) for cls in classes]
    package_files = sorted(_AGENTS_DIRECTORY.rglob("*.py"))
    return list(dict.fromkeys([*package_files, *class_files]))
