"""The instructions and quiz questions that a bandit's design needs."""

from yoked.experiment.session.study import Question
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.designs import DesignedArms
from yoked.stimuli.texts import Texts


def has_safe_arms(task: Arms) -> bool:
    """Return whether the screen labels the arms as safe or risky."""
    if not isinstance(task, DesignedArms):
        return False
    return task.safe_rate > 0 or (isinstance(task.noise_sd, tuple) and 0 in task.noise_sd)


def list_design_features(task: Arms) -> list[str]:
    """Return the features to explain. Feature NAME has the text and the quiz `design_NAME`."""
    if not isinstance(task, DesignedArms):
        return []
    is_constant = task.process.drift_sd == 0 and task.process.decay == 1
    is_present = {
        "subsets": task.has_subsets,
        "sides": task.swap_sides or task.has_subsets,
        "forced": task.has_forced_trials,
        "safe_constant": has_safe_arms(task) and is_constant,
        "safe_drifting": has_safe_arms(task) and not is_constant,
    }
    return [name for name in is_present if is_present[name]]


def make_drift_placeholders(texts: Texts, task: Arms) -> dict[str, str]:
    """Return `drift_rule`, for the instructions of `restless`."""
    if not isinstance(task, DesignedArms):
        return {}
    text_name = f"drift_{task.payoff}" if task.process.drift_sd else "drift_none"
    return {"drift_rule": texts.format_text(text_name)}


def adapt_questions(texts: Texts, task: Arms, questions: list[Question]) -> list[Question]:
    """Return a default quiz with answers that are true without drift, and design questions."""
    if not questions or not isinstance(task, DesignedArms):
        return questions
    if not task.process.drift_sd:
        by_wording = {variant.question: variant for variant in texts.list_questions("drift_none")}
        questions = [by_wording.get(question.question, question) for question in questions]
    quizzes = [texts.list_questions(f"design_{name}") for name in list_design_features(task)]
    return [*questions, *(question for quiz in quizzes for question in quiz)]
