"""The importer of each task type."""

from yoked.core.errors import YokedError
from yoked.core.registry import TypeRegistry
from yoked.experiment.importers.arms import ArmsImporter
from yoked.experiment.importers.bandit import BanditImporter, RestlessImporter
from yoked.experiment.importers.base import Importer
from yoked.experiment.importers.beads import BeadsImporter
from yoked.experiment.importers.horizon import HorizonImporter
from yoked.experiment.importers.novelty import NoveltyImporter
from yoked.experiment.importers.patch import PatchImporter
from yoked.experiment.importers.reversal import ReversalImporter
from yoked.experiment.task import Task
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal

_IMPORTERS = TypeRegistry[Importer](
    {
        Arms: ArmsImporter(),
        Bandit: BanditImporter(),
        Restless: RestlessImporter(),
        Horizon: HorizonImporter(),
        Reversal: ReversalImporter(),
        Novelty: NoveltyImporter(),
        Beads: BeadsImporter(),
        Patch: PatchImporter(),
    }
)


def register_importer(task_type: type[Task], importer: Importer) -> None:
    """Use `importer` for `task_type`, and for each subclass that has no importer registered."""
    _IMPORTERS.register(task_type, importer)


def get_importer(task_type: type[Task]) -> Importer:
    importer = _IMPORTERS.find(task_type)
    if importer is None:
        raise YokedError(
            f"{task_type.name} has no importer; only files from `yoked export` import as it"
        )
    return importer
