"""The flow of a whole session, from its first page to the payment."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from yoked.data.storage.journal import read_journal
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.player import Player
from yoked.experiment.session.forms import FormBlock
from yoked.experiment.session.recorder import SessionRecorder
from yoked.experiment.session.runner import SessionBlock, SessionRunner
from yoked.stimuli.flow.briefing import (
    Instructions,
    format_instructions,
    run_key_test,
    show_instructions,
)
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.forms import present_form
from yoked.stimuli.flow.quiz import Quiz, list_quiz_questions, run_quiz
from yoked.stimuli.flow.trials import TrialFlow
from yoked.stimuli.protocol import Flow
from yoked.stimuli.scenes import create_scene
from yoked.stimuli.scenes.base import Scene

_FAREWELL_SECONDS = 2.0


class SessionFlow:
    """Presents the unfinished blocks of `runner`, whose headers must have been written.

    Parameters
    ----------
    agents
        The player to watch in each task, by the task's name. Empty for a person.
    """

    def __init__(
        self, runner: SessionRunner, controller: ScreenController, agents: Mapping[str, Player]
    ) -> None:
        self._runner = runner
        self._study = runner.config.study
        self._controller = controller
        self._texts = controller.texts
        self._agents = agents
        self._shown_instructions: set[Instructions] = set()
        self._tested_keys: set[str] = set()
        self._part_label = ""

    def present_blocks(self) -> Flow[None]:
        sequence = self._runner.sequence
        for block_number, block in enumerate(sequence, 1):
            self._part_label = self._format_count("part_count", block_number, len(sequence))
            self._controller.progress_label = self._part_label
            if isinstance(block, FormBlock):
                yield from self._present_form(block)
            elif not block.is_complete:
                yield from self._present_task(block)
        self._controller.progress_label = ""
        yield from self._show_final_page()

    def _present_form(self, form: FormBlock) -> Flow[None]:
        answers = self._runner.answers
        assert answers is not None
        if not answers.is_finished(form):
            self._controller.log_event = answers.log_event
            self._controller.is_mouse_enabled = self._runner.config.presentation.mouse
            yield from present_form(self._controller, form, answers)

    def _present_task(self, block: SessionBlock) -> Flow[None]:
        controller = self._controller
        journal = block.recorder.journal
        controller.log_event = journal.log_event
        controller.is_mouse_enabled = block.presentation.mouse
        scene = self._create_scene(block, block.recorder)
        instructions = format_instructions(scene, self._study.payment, block.definition.per_point)

        if self._study.key_test:
            keys = dict.fromkeys([*scene.keys, *block.presentation.list_rating_keys()])
            untested_keys = [key for key in keys if key not in self._tested_keys]
            yield from run_key_test(controller, untested_keys)
            self._tested_keys.update(keys)
        page_name = "next_round"
        if instructions not in self._shown_instructions:
            self._shown_instructions.add(instructions)
            yield from show_instructions(controller, scene, instructions)
            page_name = "start" if block.definition.practice or block.definition.quiz else ""
        if block.practice_recorder and not block.practice_recorder.is_complete:
            journal.keep_if_empty = True
            yield from self._play_episodes(block, block.practice_recorder, "practice", range(1))
            controller.log_event = journal.log_event
        if block.definition.quiz and not journal.decision_count:
            journal.keep_if_empty = True
            yield from self._run_quiz(block, scene, instructions)
        yield from self._play_episodes(block, block.recorder, page_name, block.episodes)

    def _create_scene(self, block: SessionBlock, recorder: SessionRecorder) -> Scene[Any]:
        return create_scene(self._texts, recorder.plan.task, block.presentation, block.layout)

    def _run_quiz(
        self, block: SessionBlock, scene: Scene[Any], instructions: Instructions
    ) -> Flow[None]:
        event_names = [event["event"] for event in block.recorder.journal.initial_contents.events]
        definition = block.definition
        questions = list_quiz_questions(definition, scene)
        if "quiz" in event_names or not questions:
            return
        quiz = Quiz(questions, definition.quiz_attempts, scene.keys, block.recorder.plan.seed)
        repeat_instructions = partial(show_instructions, self._controller, scene, instructions)
        failed_attempt_count = event_names.count("quiz_attempt_failed")
        yield from run_quiz(self._controller, quiz, repeat_instructions, failed_attempt_count)

    def _play_episodes(
        self, block: SessionBlock, recorder: SessionRecorder, page_name: str, episodes: range
    ) -> Flow[None]:
        """Play what is left of `episodes`. A journal with rows changes a non-empty `page_name`."""
        controller = self._controller
        controller.log_event = recorder.journal.log_event
        rows = read_journal(recorder.journal.path).rows
        if page_name and rows:
            is_resumed = len(rows) == len(recorder.journal.initial_contents.rows)
            page_name = "resumed" if is_resumed else "next_round"
        agent = self._agents.get(recorder.plan.task.name)
        trials = TrialFlow(
            controller,
            self._create_scene(block, recorder),
            agent,
            score=sum(row["reward"] for row in rows),
            run_count=rows[-1]["clock_run"] if rows else 0,
        )
        for episode in recorder.iterate_episodes(agent, episodes.stop):
            round_number = episode.random.episodes.start - episodes.start + 1
            round_label = self._format_count("round_count", round_number, len(episodes))
            controller.progress_label = " · ".join(filter(None, (self._part_label, round_label)))
            if page_name:
                yield from controller.show_named_page(page_name)
            page_name = "next_round"
            batch = EpisodeBatch(recorder.plan.task, episode.world)
            trials.start(episode.random)
            for observation, outcome in batch.replay_actions(episode.stored_actions):
                trials.replay_decision(observation, outcome)
            while batch.running_count:
                observation = batch.observe()
                action, columns = yield from trials.choose(observation)
                outcome = batch.decide(observation, action, columns, episode.append_row)
                yield from trials.show_outcome(outcome)
            yield from trials.finish()

    def _format_count(self, text_name: str, number: int, total: int) -> str:
        """Return a label such as "Part 2 of 3", or "" if there is only one."""
        return self._texts.format_text(text_name, count=number, total=total) if total > 1 else ""

    def _show_final_page(self) -> Flow[None]:
        controller = self._controller
        payment = self._study.payment
        if payment is None:
            text_name = "farewell" if self._runner.blocks else "farewell_without_score"
            text = self._texts.format_score(text_name, self._runner.compute_score())
            yield from controller.show_page("farewell", text, _FAREWELL_SECONDS)
            return
        amount = self._runner.compute_payment()
        currency = payment.currency
        controller.log_event({"event": "amount_due", "amount": amount, "currency": currency})
        text = self._texts.format_text(
            "payment",
            money=self._texts.format_money(amount, currency),
            amount=self._texts.format_number(amount, ".2f"),
            currency=currency,
        )
        yield from controller.show_page("payment", text)
