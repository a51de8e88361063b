"""The comprehension quiz, which gives no feedback on single questions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from yoked.experiment.randomness import derive_seed
from yoked.experiment.session.study import Block, Question
from yoked.stimuli.colours import FOREGROUND_COLOUR, MUTED_COLOUR, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.protocol import Flow, Screen
from yoked.stimuli.scenes.base import Scene
from yoked.stimuli.shapes import Area

_FALLBACK_ANSWER_KEYS = "12345"
_ACKNOWLEDGEMENT_SECONDS = 0.4
"""The time for which an answer stays visible, so that a second press answers nothing."""
_COMBINATIONS_PER_ATTEMPT = 4


@dataclass(frozen=True)
class Quiz:
    questions: Sequence[Question]
    max_attempt_count: int
    response_keys: Sequence[str]
    """Those of the task, which also answer each question that has no more answers than keys."""
    seed: int

    @property
    def attempt_count(self) -> int:
        """The number of attempts, fewer for a short quiz so that elimination cannot pass it."""
        combination_count = math.prod(len(question.answers) for question in self.questions)
        return max(min(self.max_attempt_count, combination_count // _COMBINATIONS_PER_ATTEMPT), 1)


def list_quiz_questions(block: Block, scene: Scene[Any]) -> Sequence[Question]:
    """Return the questions of `block`, or those of `scene` if its `quiz` is true."""
    if isinstance(block.quiz, bool):
        return scene.list_questions() if block.quiz else ()
    return block.quiz


def run_quiz(
    controller: ScreenController,
    quiz: Quiz,
    show_instructions: Callable[[], Flow[None]],
    failed_attempt_count: int = 0,
) -> Flow[None]:
    """Repeat the instructions and all questions until an attempt has no error or none is left.

    `failed_attempt_count` is the number of attempts before a resume.
    """
    attempt_number = failed_attempt_count
    has_passed = False
    while not has_passed and attempt_number < quiz.attempt_count:
        attempt_number += 1
        yield from controller.show_named_page("quiz_start")
        has_passed = yield from _ask_questions(controller, quiz, attempt_number)
        if controller.speed:
            return
        if not has_passed:
            controller.log_event({"event": "quiz_attempt_failed"})
            yield from controller.show_named_page("quiz_wrong")
            yield from show_instructions()
    controller.log_event({"event": "quiz", "attempts": attempt_number, "passed": has_passed})
    if not has_passed:
        yield from controller.show_named_page("quiz_failed")


def _ask_questions(controller: ScreenController, quiz: Quiz, attempt_number: int) -> Flow[bool]:
    """Ask each question with its answers in a new order, and return whether all were correct."""
    rng = np.random.default_rng(derive_seed(quiz.seed, "quiz", attempt_number))
    has_passed = True
    for question_number, question in enumerate(quiz.questions, 1):
        answer_indices = rng.permutation(len(question.answers)).tolist()
        answers = [question.answers[index] for index in answer_indices]
        keys = _list_answer_keys(controller, quiz.response_keys, len(answers))
        position = yield from _ask_question(controller, question.question, answers, keys)
        if position is None:
            continue
        answer_number = answer_indices[position] + 1
        is_correct = answer_number == question.correct
        has_passed &= is_correct
        controller.log_event(
            {
                "event": "answer",
                "attempt": attempt_number,
                "question": question_number,
                "answer": answer_number,
                "right": is_correct,
            }
        )
    return has_passed


def _list_answer_keys(
    controller: ScreenController, response_keys: Sequence[str], answer_count: int
) -> list[str]:
    if len(response_keys) >= answer_count:
        return list(response_keys[:answer_count])
    trigger_key = controller.scanner.trigger if controller.scanner else None
    return [key for key in _FALLBACK_ANSWER_KEYS if key != trigger_key][:answer_count]


def _ask_question(
    controller: ScreenController, question: str, answers: Sequence[str], keys: Sequence[str]
) -> Flow[int | None]:
    """Return the position of the selected answer; None for a watched agent."""
    areas = [Area(0, 0.1 - 0.135 * position, 1.2, 0.11) for position in range(len(answers))]
    display_list: DisplayList = [Text(question, 0, 0.3, 0.04)]
    for key, area, answer in zip(keys, areas, answers, strict=True):
        display_list += [
            Polygon(area.make_outline(), PANEL_COLOUR),
            Text(key, -0.53, area.y, 0.036, MUTED_COLOUR),
            Text(answer, 0.05, area.y, 0.033, wrap_width=1.02, alignment="left"),
        ]
    options = [
        replace(
            controller.make_option(key, area),
            acknowledgement=[Polygon(area.make_outline(0.006), FOREGROUND_COLOUR), *display_list],
        )
        for key, area in zip(keys, areas, strict=True)
    ]
    hint = Text(controller.texts.format_text("quiz_keys"), 0, -0.44, 0.03, MUTED_COLOUR)
    response = yield from controller.ask_for_response("question", [*display_list, hint], options)
    if response is None:
        return None
    controller.enqueue(Screen(None, response.time + _ACKNOWLEDGEMENT_SECONDS))
    return keys.index(response.key)
