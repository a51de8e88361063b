"""The selection of the texts that are true for a task, which may subclass a built-in one."""

from collections.abc import Mapping

from yoked.experiment.session.study import Question
from yoked.experiment.task import Task
from yoked.experiment.tasks import TASKS
from yoked.stimuli.texts import Texts

_RULE_METHOD_NAMES = ("draw", "start", "shown", "legal", "step", "done")


def format_task_text(
    texts: Texts, task: Task, prefix: str, values: Mapping[str, object]
) -> str | None:
    """Return the most specific text `prefix`_NAME for `task`, or None if there is none."""
    generic_suffixes = ["arms", "default"] if task.has_arms else ["default"]
    for suffix in [*_list_equivalent_task_names(task), *generic_suffixes]:
        text_name = f"{prefix}_{suffix}"
        if _is_name_taken_over(task, suffix) and text_name not in texts.custom_text_names:
            continue
        if text_name in texts.templates:
            texts.check_placeholders(text_name, values)
            return texts.format_text(text_name, **values)
    return None


def list_task_questions(texts: Texts, task: Task) -> list[Question]:
    """Return the default quiz of `task`; empty if it has none."""
    quizzes = (
        texts.list_questions(name)
        for name in _list_equivalent_task_names(task)
        if name in texts.custom_quiz_names or not _is_name_taken_over(task, name)
    )
    return next(filter(None, quizzes), [])


def _is_name_taken_over(task: Task, name: str) -> bool:
    """Return whether `name` belongs to an unrelated built-in task, whose texts do not apply."""
    return name in TASKS.built_in and not isinstance(task, TASKS.built_in[name])


def _list_equivalent_task_names(task: Task) -> list[str]:
    """Return the name of `task`, and those of the base classes whose rules it leaves unchanged."""
    task_type = type(task)
    return [
        base.name
        for base in task_type.__mro__
        if issubclass(base, Task)
        and hasattr(base, "name")
        and all(getattr(base, name) is getattr(task_type, name) for name in _RULE_METHOD_NAMES)
    ]
