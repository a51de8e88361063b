"""The scene of each task type. A scene draws observations, and contains no rules."""

from typing import Any

from yoked.core.errors import YokedError
from yoked.core.registry import TypeRegistry
from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.task import Task
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.sampling import Sampling
from yoked.stimuli.scenes.arms import ArmsScene
from yoked.stimuli.scenes.bandit import BanditScene
from yoked.stimuli.scenes.base import Scene
from yoked.stimuli.scenes.beads import BeadsScene
from yoked.stimuli.scenes.horizon import HorizonScene
from yoked.stimuli.scenes.novelty import NoveltyScene
from yoked.stimuli.scenes.patch import PatchScene
from yoked.stimuli.scenes.sampling import SamplingScene
from yoked.stimuli.texts import Texts

_MAX_POSITION_COUNT = 10
_SCENE_TYPES: TypeRegistry[type[Scene[Any]]] = TypeRegistry(
    {
        Arms: ArmsScene,
        Bandit: BanditScene,
        Beads: BeadsScene,
        Horizon: HorizonScene,
        Novelty: NoveltyScene,
        Patch: PatchScene,
        Sampling: SamplingScene,
    }
)


def register_scene(task_type: type[Task], scene_type: type[Scene[Any]]) -> None:
    """Use `scene_type` for `task_type`, and for its subclasses that have no scene of their own."""
    _SCENE_TYPES.register(task_type, scene_type)


def get_scene_type(task: Task) -> type[Scene[Any]]:
    """Return the scene that is registered for the type of `task`, or for its nearest base class."""
    scene_type = _SCENE_TYPES.find(type(task))
    if scene_type is None:
        raise YokedError(
            f"there is no screen for {task.name}; subclass Arms, or call register_scene"
        )
    position_count = scene_type.count_positions(task)
    if position_count > _MAX_POSITION_COUNT:
        raise YokedError(
            f"the screen shows at most {_MAX_POSITION_COUNT} arms, not {position_count}"
        )
    return scene_type


def create_scene(
    texts: Texts, task: Task, presentation: Presentation, layout: Layout
) -> Scene[Any]:
    return get_scene_type(task)(texts, task, presentation, layout)


def list_response_keys(task: Task, presentation: Presentation) -> list[str]:
    """Return the key of each position in the scene of `task`, from left to right."""
    return presentation.list_keys(get_scene_type(task).count_positions(task))
