"""The additions to the comparison report, by task type."""

from yoked.core.registry import TypeRegistry
from yoked.experiment.task import Task
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.reversal import Reversal
from yoked.modeling.analysis.tasks import horizon, reversal
from yoked.modeling.analysis.tasks.base import TaskAnalysis

_ANALYSES: TypeRegistry[TaskAnalysis] = TypeRegistry(
    {Horizon: horizon.ANALYSIS, Reversal: reversal.ANALYSIS}
)


def get_task_analysis(task_type: type[Task]) -> TaskAnalysis:
    """Return the analysis of `task_type` or of its nearest base class, or else an empty one."""
    return _ANALYSES.find(task_type) or TaskAnalysis()
