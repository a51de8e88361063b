"""The registry of task types by name."""

from functools import cache

from yoked.core.errors import YokedError
from yoked.core.registry import Registry
from yoked.experiment.task import Task
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal
from yoked.experiment.tasks.sampling import Sampling

_BUILT_IN_TYPES = (Restless, Bandit, Novelty, Beads, Patch, Sampling, Horizon, Reversal)
TASKS: Registry[type[Task]] = Registry(
    "task", {task_type.name: task_type for task_type in _BUILT_IN_TYPES}
)


def get_task_type(name: str) -> type[Task]:
    return TASKS.get(name)


def register_task(task: type[Task]) -> type[Task]:
    """Register a subclass of `Task` under its `name`. Use this as a class decorator.

    It takes precedence over a built-in task, or an earlier registered one, of the same name.
    """
    return TASKS.register(task.name, task)


def parse_recorded_task(name: str, settings: str) -> Task:
    """Return the task that the record columns `task` and `settings` describe."""
    return _parse_settings(get_task_type(name), settings)


# The key is the type rather than its name, which a later registration can reassign.
@cache
def _parse_settings(task_type: type[Task], settings: str) -> Task:
    try:
        return task_type.model_validate_json(settings)
    except ValueError:
        raise YokedError(
            f"these records hold settings that {task_type.name} does not accept: {settings}"
        ) from None
