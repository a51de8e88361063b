"""The expected duration of a session. Its trials run through the real flow, on a virtual clock."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from yoked.core.errors import YokedError
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.plan import Plan
from yoked.experiment.player import Player
from yoked.experiment.session.config import SessionConfig
from yoked.experiment.session.forms import FormBlock
from yoked.experiment.session.forms.base import Page
from yoked.experiment.session.history import ParticipantHistory
from yoked.experiment.session.planning import make_plans, make_practice_plan
from yoked.experiment.session.study import ResolvedBlock
from yoked.experiment.simulation import play_batch
from yoked.stimuli.display import DisplayList, Text
from yoked.stimuli.flow.briefing import Instructions, format_instructions, show_instructions
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.quiz import list_quiz_questions
from yoked.stimuli.flow.trials import TrialFlow
from yoked.stimuli.protocol import (
    DisplayInfo,
    Flow,
    Report,
    Response,
    ResponsePrompt,
    ScannerPrompt,
    Step,
    run_flow,
)
from yoked.stimuli.scenes import create_scene
from yoked.stimuli.scenes.base import Scene
from yoked.stimuli.texts import Texts

RESPONSE_SECONDS = 0.8
RATING_SECONDS = 2.5
BREAK_SECONDS = 30.0
REPETITION_SECONDS = 2.0
"""The scanner's repetition time, unless the study emulates another."""
ASSUMPTIONS = (
    f"{RESPONSE_SECONDS:g} s per choice, {RATING_SECONDS:g} s per rating, {BREAK_SECONDS:g} s per "
    "break, 180 words per minute, one attempt at each quiz, and no misses. Where the choices "
    "decide the length of a trial, they are those of the optimal agent"
)
_MAX_EPISODE_COUNT = 5
"""The number of a block's episodes that are played. Their mean stands for all."""


class BlockDuration(NamedTuple):
    block: ResolvedBlock | FormBlock
    page_seconds: float
    """A form, or a task's instructions and quiz."""
    practice_seconds: float = 0.0
    trial_seconds: float = 0.0
    """Includes ratings and breaks."""


class _VirtualRenderer:
    """Answers each prompt after its assumed time, without drawing or waiting."""

    display_info = DisplayInfo(1, 1, frame_seconds=1 / 60, keyboard_backend="none")

    def __init__(self) -> None:
        self.time = 0.0
        self._step = Step([])
        self._is_break = False

    def log_event(self, event: Mapping[str, object]) -> None:
        self._is_break = event["event"] == "break"

    def show_step(self, step: Step) -> Report:
        self._step = step
        onsets = []
        for screen in step.screens:
            self.time = max(self.time, screen.scheduled_time)
            onsets.append(self.time)
        return Report(onsets)

    def wait_for_response(self) -> Report:
        prompt = self._step.prompt
        if isinstance(prompt, ScannerPrompt):
            repetition_seconds = prompt.emulated_repetition_seconds or REPETITION_SECONDS
            self.time += prompt.pulse_count * repetition_seconds
            response = Response("", self.time, acknowledgement_onset=self.time)
            return Report(response=response, pulse_times=[self.time] * prompt.pulse_count)
        assert isinstance(prompt, ResponsePrompt)
        # The last option confirms a rating, and closes a page.
        key = prompt.options[-1].key
        if prompt.automatic_response:
            key = prompt.automatic_response.key
            seconds = RESPONSE_SECONDS
        elif math.isfinite(prompt.timeout):
            seconds = RATING_SECONDS
        elif self._is_break:
            seconds = BREAK_SECONDS
        else:
            seconds = _estimate_page_seconds(self._step.screens[-1].display_list or [])
        self.time += min(seconds, prompt.timeout)
        return Report(response=Response(key, self.time, acknowledgement_onset=self.time))


@dataclass(frozen=True)
class DurationEstimator:
    config: SessionConfig
    """The session of one visit, with a screen and a seed."""
    build_agent: Callable[[str], Player]
    """Receives "random" or "optimal"."""

    def iterate_durations(self) -> Iterator[BlockDuration]:
        """Yield the duration of each block, in the order of play."""
        config = self.config
        files = config.list_record_files()
        plans = make_plans(config, files, ParticipantHistory())
        first_blocks = [file.first_block for file in files]
        keys = [block.block.file_key for block in first_blocks]
        plans_by_key = dict(zip(keys, plans, strict=True))
        shown_instructions: set[Instructions] = set()
        for block in config.sequence:
            if isinstance(block, FormBlock):
                yield BlockDuration(block, block.estimate_duration())
                continue
            definition = block.block
            plan = plans_by_key[definition.file_key]
            scene = self._create_scene(block, plan)
            instructions = format_instructions(scene, config.study.payment, definition.per_point)
            page_seconds = 0.0
            if instructions not in shown_instructions:
                shown_instructions.add(instructions)
                page_seconds += self._time_flow(show_instructions, scene, instructions)
            practice_seconds = 0.0
            # Blocks that share a file have one practice and one quiz.
            if block in first_blocks:
                page_seconds += _estimate_quiz_seconds(block, scene)
                if definition.practice:
                    practice_plan = make_practice_plan(plan, definition.practice)
                    practice_seconds = self._time_episodes(block, practice_plan, 1)
            trial_seconds = self._time_episodes(block, plan, definition.episodes)
            yield BlockDuration(block, page_seconds, practice_seconds, trial_seconds)

    def _create_scene(self, block: ResolvedBlock, plan: Plan) -> Scene[Any]:
        texts = Texts(self.config.study.language, self.config.study.texts)
        return create_scene(texts, plan.task, block.presentation, self.config.select_layout(block))

    def _time_flow(self, make_flow: Callable[..., Flow[None]], *arguments: object) -> float:
        """Return the seconds that ``make_flow(controller, *arguments)`` takes."""
        study = self.config.study
        renderer = _VirtualRenderer()
        texts = Texts(study.language, study.texts)
        controller = ScreenController(renderer.display_info, texts, study.scanner, speed=None)
        controller.log_event = renderer.log_event
        run_flow(make_flow(controller, *arguments), renderer)
        return renderer.time

    def _time_episodes(self, block: ResolvedBlock, plan: Plan, episode_count: int) -> float:
        agent = self._select_agent(plan)
        scene = self._create_scene(block, plan)
        durations = [
            self._time_flow(_present_episode, scene, plan, agent, episode_index)
            for episode_index in range(min(episode_count, _MAX_EPISODE_COUNT))
        ]
        return episode_count * fmean(durations)

    def _select_agent(self, plan: Plan) -> Player:
        """Return the optimal agent if a trial can have several decisions and the task a solver."""
        agent = self.build_agent("random")
        episodes = range(_MAX_EPISODE_COUNT)
        world = plan.make_world(episodes)
        if play_batch(plan.task, world, agent, plan.make_streams(episodes))["step"].any():
            with suppress(YokedError):
                optimal_agent = self.build_agent("optimal")
                optimal_agent.start(plan.task, plan.make_streams(episodes))
                return optimal_agent
        return agent


def _present_episode(
    controller: ScreenController, scene: Scene[Any], plan: Plan, agent: Player, episode_index: int
) -> Flow[None]:
    episodes = range(episode_index, episode_index + 1)
    batch = EpisodeBatch(plan.task, plan.make_world(episodes))
    trials = TrialFlow(controller, scene, agent)
    trials.start(plan.make_streams(episodes))
    yield from controller.show_named_page("next_round" if episode_index else "start")
    while batch.running_count:
        choice = yield from trials.choose(batch.observe())
        yield from trials.show_outcome(batch.step(choice.action))
    yield from trials.finish()


def _estimate_page_seconds(display_list: DisplayList) -> float:
    texts = [drawable.text for drawable in display_list if isinstance(drawable, Text)]
    return _estimate_text_seconds(" ".join(texts))


def _estimate_text_seconds(text: str) -> float:
    return Page(text=text).estimate_duration() if text.strip() else 0.0


def _estimate_quiz_seconds(block: ResolvedBlock, scene: Scene[Any]) -> float:
    questions = list_quiz_questions(block.block, scene)
    if not questions:
        return 0.0
    pages = [" ".join([question.question, *question.answers]) for question in questions]
    return sum(map(_estimate_text_seconds, [scene.texts.format_text("quiz_start"), *pages]))
