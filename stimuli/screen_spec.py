"""The validation of a study against the scenes and texts, which needs no window."""

from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.study import ResolvedBlock, Study
from yoked.experiment.task import Task
from yoked.stimuli.flow.briefing import format_instructions
from yoked.stimuli.flow.forms import check_form
from yoked.stimuli.protocol import CONTINUE_KEY, PAUSE_KEY, STOP_KEY
from yoked.stimuli.scenes import create_scene, get_scene_type
from yoked.stimuli.scenes.checks import check_scene
from yoked.stimuli.texts import Texts

logger = get_logger(__name__)


class WindowScreenSpec:
    """The `ScreenSpec` of the PsychoPy window, for one study."""

    def __init__(self) -> None:
        # Planning resolves each block once per visit and participant, and a scene's check is slow.
        self._checked_scenes: set[tuple[Task, Presentation]] = set()

    def count_positions(self, task: Task) -> int:
        return get_scene_type(task).count_positions(task)

    def check_block(self, study: Study, block: ResolvedBlock) -> None:
        """Raise if `block` has no scene, or has invalid keys, ratings or placeholders."""
        texts = Texts(study.language, study.texts)
        presentation = block.presentation
        scene = create_scene(texts, block.task, presentation, Layout())
        if (block.task, presentation) not in self._checked_scenes:
            check_scene(scene)
            if block.block.quiz is True and not scene.list_questions():
                logger.warning(f"{block.task.name} has no default quiz; give its block questions.")
            self._checked_scenes.add((block.task, presentation))
        format_instructions(scene, study.payment, block.block.per_point)
        used_keys = [*scene.keys, *presentation.list_rating_keys()]
        used_keys += [CONTINUE_KEY, PAUSE_KEY, STOP_KEY]
        if study.scanner and study.scanner.trigger.lower() in used_keys:
            raise YokedError(
                f"the scanner's trigger {study.scanner.trigger!r} is also a key that is in use"
            )
        is_estimate_for_block = "estimate" in block.block.settings or len(study.blocks) == 1
        if presentation.estimate and is_estimate_for_block and not scene.get_estimate_scale():
            raise YokedError(f"{block.task.name} has no probability to rate, so omit estimate")


def check_texts(study: Study) -> None:
    """Raise if the language or a text name of `study` is unknown, or a form does not fit."""
    texts = Texts(study.language, study.texts)
    trigger_key = study.scanner.trigger if study.scanner else None
    for entry in study.forms:
        check_form(entry.form, texts, trigger_key)
