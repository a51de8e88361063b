"""The screens of each decision, for a person or for a watched agent."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from yoked.data.schema import MISS
from yoked.experiment.player import Player
from yoked.experiment.randomness import INTERVAL_STREAM, RandomStreams, make_generator
from yoked.experiment.task import Arrays, Ints, Observation, Outcome
from yoked.stimuli.colours import ERROR_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.flow.controller import FIXATION_CROSS, ScreenController
from yoked.stimuli.flow.ratings import RatingColumns, RatingFlow
from yoked.stimuli.flow.timeline import Phase, Timeline
from yoked.stimuli.protocol import (
    STOP_KEY,
    AutomaticResponse,
    Flow,
    Response,
    ResponseOption,
    ResponsePrompt,
)
from yoked.stimuli.scenes.base import Scene, list_legal_actions, to_scene_observation
from yoked.stimuli.shapes import make_cross

_DEFAULT_AGENT_RESPONSE_SECONDS = 0.5
_MISS_CROSS = Polygon(make_cross(0, 0.04, 0.13, 0.022, math.pi / 4), ERROR_COLOUR)


class Choice(NamedTuple):
    action: Ints
    """Shape (1,)."""
    columns: Arrays
    """The record columns of the screen and of any agent, each of shape (1,)."""


class TrialFlow:
    """Presents one episode at a time. Its methods mirror those of a `Player`.

    Parameters
    ----------
    agent
        The player that chooses the actions, or None to take them from the keyboard and mouse.
    score, run_count
        The total reward and the last `clock_run` of the rows that the journal already holds.
    """

    def __init__(
        self,
        controller: ScreenController,
        scene: Scene[Any],
        agent: Player | None,
        *,
        score: float = 0,
        run_count: int = 0,
    ) -> None:
        self._controller = controller
        self._scene = scene
        self._presentation = scene.presentation
        self._agent = agent
        self._score = score
        run_event = {
            "presentation": scene.presentation.model_dump(),
            "layout": scene.layout.to_json(),
        }
        self._timeline = Timeline(controller, run_event, scene.presentation.interval, run_count)
        self._ratings = RatingFlow(controller, self._timeline, scene)

    def start(self, random: RandomStreams) -> None:
        self._random = random
        self._decision_count = 0
        self._controller.is_mouse_enabled = self._presentation.mouse
        self._scene.start_episode(random.seed, random.episodes.start)
        if self._agent:
            self._agent.log_event = self._controller.log_event
            self._agent.start(self._scene.task, random)

    def replay_decision(self, observation: Observation, outcome: Outcome) -> None:
        self._set_observation(observation)
        if self._agent:
            self._agent.replay_decision(observation, outcome)

    def choose(self, observation: Observation) -> Flow[Choice]:
        """Show a decision, again after each interrupt, until its response or its deadline."""
        controller = self._controller
        timeline = self._timeline
        self._set_observation(observation)
        yield from self._start_run_if_due()
        legal_actions = list_legal_actions(observation)
        automatic_response = yield from self._ask_agent()
        prompt = self._make_prompt(legal_actions, automatic_response)
        while True:
            if controller.interrupt_key:
                yield from timeline.handle_interrupt()
            rating_columns = yield from self._present_before_choice()
            if rating_columns is not None:
                choice = self._add_score(self._scene.render_choice(legal_actions))
                phase = timeline.enqueue_phase("choice", choice, self._presentation.deadline)
                response = yield from controller.present(prompt)
                if response or (phase.onset is not None and controller.interrupt_key != STOP_KEY):
                    self._choice_scheduled_time = phase.scheduled_time
                    return self._make_choice(phase, response, legal_actions, rating_columns)
            timeline.cancel_decision()

    def show_outcome(self, outcome: Outcome) -> Flow[None]:
        """Ask for any confidence rating, and queue the feedback. The row must be on disk."""
        timeline = self._timeline
        presentation = self._presentation
        action = outcome.action.item()
        reward = outcome.reward.item()
        if self._agent:
            self._agent.observe(outcome)
        feedback = self._render_feedback(action, reward)
        if feedback and action != MISS and presentation.confidence and self._is_rated_trial:
            rating_columns = yield from self._ratings.ask_confidence()
            self._controller.log_event({"event": "rating", "of_last_row": rating_columns})

        self._score += reward
        interval_seconds = 0.0
        if feedback:
            seconds = presentation.outcome
            if action == MISS and presentation.miss is not None:
                seconds = presentation.miss
            marker_name = "miss" if action == MISS else "outcome"
            timeline.enqueue_phase("outcome", self._add_score(feedback), seconds, marker_name)
            if self._scene.has_fixation_interval:
                timeline.enqueue_phase("interval", self._add_score([FIXATION_CROSS]), 0)
                interval_seconds = self._draw_interval()
        task_seconds = self._scene.task.compute_duration(self._observation, outcome.action).item()
        min_seconds = self._controller.scale_duration(max(task_seconds, presentation.trial_length))
        timeline.end_decision(self._choice_scheduled_time + min_seconds, interval_seconds)

    def finish(self) -> Flow[None]:
        yield from self._timeline.end_run()
        if self._agent:
            self._agent.finish()

    @property
    def _is_trial_start(self) -> bool:
        return self._observation.step.item() == 0

    @property
    def _is_rated_trial(self) -> bool:
        return (self._observation.trial.item() + 1) % self._presentation.rating_every == 0

    def _set_observation(self, observation: Observation) -> None:
        self._scene.set_observation(to_scene_observation(observation))
        self._observation = observation
        self._decision_count += 1

    def _start_run_if_due(self) -> Flow[None]:
        """Start the episode's first run, or take a break and start the next one."""
        timeline = self._timeline
        break_every = self._presentation.break_every
        trial_index = self._observation.trial.item()
        is_break_due = break_every and self._is_trial_start and trial_index % break_every == 0
        if timeline.is_running and is_break_due:
            yield from timeline.end_run()
            yield from self._controller.show_page("break", self._format_break(trial_index))
        if not timeline.is_running:
            yield from timeline.start_run()

    def _format_break(self, finished_count: int) -> str:
        texts = self._controller.texts
        text = texts.format_text("break")
        if trial_count := self._scene.task.model_dump().get("trials"):
            progress = texts.format_text("trials_done", count=finished_count, total=trial_count)
            return f"{text}\n\n{progress}"
        return text

    def _present_before_choice(self) -> Flow[RatingColumns | None]:
        """Queue any cue and preview, and return any estimate; None if that was interrupted."""
        scene = self._scene
        presentation = self._presentation
        self._timeline.start_decision()
        if presentation.cue and self._is_trial_start:
            cue = self._add_score(scene.render_cue())
            self._timeline.enqueue_phase("cue", cue, presentation.cue)
        if presentation.preview:
            preview = self._add_score(scene.render_choice([]))
            self._timeline.enqueue_phase("preview", preview, presentation.preview)
        if presentation.estimate and scene.get_estimate_scale() and self._is_rated_trial:
            return (yield from self._ratings.ask_estimate(self._is_trial_start))
        return {}

    def _ask_agent(self) -> Flow[AutomaticResponse | None]:
        """Return the agent's key and its response time; None for a person or a miss."""
        if not self._agent:
            return None
        # An agent can be slow, and the last outcome must not wait for it.
        yield from self._controller.present()
        action = self._agent.act(self._observation).item()
        if action == MISS:
            return None
        response_time = self._agent.get_record_columns().get("response_time", math.nan)
        seconds = np.nan_to_num(response_time, nan=_DEFAULT_AGENT_RESPONSE_SECONDS).item()
        seconds = min(max(seconds, 0), self._presentation.deadline)
        key = self._scene.keys[self._scene.get_position(action)]
        return AutomaticResponse(key, self._controller.scale_duration(seconds))

    def _make_prompt(
        self, legal_actions: Sequence[int], automatic_response: AutomaticResponse | None
    ) -> ResponsePrompt:
        scene = self._scene
        timeout = self._controller.scale_duration(self._presentation.deadline)
        if self._agent and not automatic_response:
            return ResponsePrompt([], timeout)
        options = []
        for action in legal_actions:
            position = scene.get_position(action)
            options.append(
                ResponseOption(
                    key=scene.keys[position],
                    area=scene.areas[position] if self._presentation.mouse else None,
                    acknowledgement=self._add_score(scene.render_selection(action)),
                    marker_name=f"response_{position + 1}",
                )
            )
        return ResponsePrompt(options, timeout, automatic_response)

    def _make_choice(
        self,
        phase: Phase,
        response: Response | None,
        legal_actions: Sequence[int],
        rating_columns: RatingColumns,
    ) -> Choice:
        timeline = self._timeline
        action = MISS
        row: dict[str, object] = {"response_time": math.nan, "position": math.nan, "key": None}
        if response:
            position = self._scene.keys.index(response.key)
            action = legal_actions[self._scene.list_positions(legal_actions).index(position)]
            seconds = timeline.schedule_after_response(phase, response, self._presentation.wait)
            assert response.acknowledgement_onset is not None
            timeline.record_wait(phase.scheduled_time + seconds, response.acknowledgement_onset)
            row["response_time"] = seconds
            row["position"] = position
            row["key"] = "mouse" if response.is_click else response.key
        row |= {"clock_run": timeline.run_count, **timeline.columns, **rating_columns}
        columns = {name: np.array([value]) for name, value in row.items()}
        if self._agent:
            columns.update(self._agent.get_record_columns())
        return Choice(np.array([action]), columns)

    def _render_feedback(self, action: int, reward: float) -> DisplayList | None:
        if action == MISS:
            message = self._controller.texts.format_text("too_slow")
            return [_MISS_CROSS, Text(message, 0, -0.16, 0.05)]
        return self._scene.render_outcome(action, reward)

    def _add_score(self, display_list: DisplayList) -> DisplayList:
        score_text = self._controller.texts.format_score("score", self._score)
        return [*display_list, Text(score_text, 0, 0.42, 0.045)]

    def _draw_interval(self) -> float:
        random = self._random
        episode_index = random.episodes.start
        rng = make_generator(random.seed, INTERVAL_STREAM, episode_index, self._decision_count)
        return self._presentation.draw_interval(rng)
