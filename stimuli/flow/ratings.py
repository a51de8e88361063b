"""Ratings inside a task: confidence after a choice, and a probability estimate before one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from yoked.stimuli.colours import BACKGROUND_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.timeline import Timeline
from yoked.stimuli.protocol import CONTINUE_KEY, STOP_KEY, Flow, ResponsePrompt, Screen
from yoked.stimuli.scenes.base import EstimateScale, Scene
from yoked.stimuli.shapes import Area, compute_row_centers

_ACKNOWLEDGEMENT_SECONDS = 0.3
"""The time for which a rating stays visible, so that a second press answers nothing."""
_AGENT_RATING_SECONDS = 1.0
_ESTIMATE_STEP_COUNT = 10
_MIDDLE_INDEX = _ESTIMATE_STEP_COUNT // 2
_ESTIMATE_AREAS = [
    Area(x, -0.2, 0.1, 0.08) for x in compute_row_centers(_ESTIMATE_STEP_COUNT + 1, 0.11)
]
_CONFIRM_AREA = Area(0, -0.345, 0.3, 0.07)

type RatingColumns = dict[str, float]
"""The value of a rating and its response time; empty if it was not given."""


class RatingFlow:
    """Asks for the ratings of one task. A watched agent sees each briefly and gives none."""

    def __init__(self, controller: ScreenController, timeline: Timeline, scene: Scene[Any]) -> None:
        self._controller = controller
        self._timeline = timeline
        self._scene = scene
        self._texts = controller.texts
        self._timeout = scene.presentation.rating_deadline
        if controller.speed:
            self._timeout = _AGENT_RATING_SECONDS
        self._cursor_index = _MIDDLE_INDEX

    def ask_confidence(self) -> Flow[RatingColumns]:
        """Return `confidence`, from 1 for a guess. A cancelled stop repeats the question."""
        controller = self._controller
        keys = self._scene.presentation.list_rating_keys()
        areas = [Area(x, 0, 0.115, 0.115) for x in compute_row_centers(len(keys), 0.135)]
        options = [
            replace(
                controller.make_option(key, areas[index]),
                acknowledgement=self._render_confidence(keys, areas, index),
            )
            for index, key in enumerate(keys)
        ]
        timeout = controller.scale_duration(self._timeout)
        prompt = ResponsePrompt([] if controller.speed else options, timeout)
        while True:
            display_list = self._render_confidence(keys, areas, None)
            phase = self._timeline.enqueue_phase("confidence", display_list, self._timeout)
            if response := (yield from controller.present(prompt)):
                seconds = self._timeline.schedule_after_response(
                    phase, response, _ACKNOWLEDGEMENT_SECONDS
                )
                return {"confidence": keys.index(response.key) + 1, "confidence_time": seconds}
            if controller.interrupt_key != STOP_KEY:
                return {}
            self._timeline.next_phase_time = phase.scheduled_time
            yield from self._timeline.handle_interrupt()

    def ask_estimate(self, is_trial_start: bool) -> Flow[RatingColumns | None]:
        """Return `estimate`, from 0 to 1, or None after an interrupt.

        The cursor starts each trial in the middle, and then stays at the previous estimate.
        """
        controller = self._controller
        scale = self._scene.get_estimate_scale()
        assert scale is not None
        if is_trial_start:
            self._cursor_index = _MIDDLE_INDEX
        phase = self._timeline.enqueue_phase(
            "estimate", self._render_estimate(scale), self._timeout
        )
        timeout = controller.scale_duration(self._timeout)
        remaining_seconds = timeout
        while True:
            targets = self._list_cursor_targets()
            prompt = self._make_estimate_prompt(scale, targets, remaining_seconds)
            response = yield from controller.present(prompt)
            if phase.onset is None or (not response and controller.interrupt_key == STOP_KEY):
                return None
            if not response:
                return {}
            if response.key not in targets:
                break
            self._cursor_index = targets[response.key]
            remaining_seconds = max(phase.onset + timeout - response.time, 0)
            controller.enqueue(Screen(self._render_estimate(scale)))
        seconds = self._timeline.schedule_after_response(phase, response, _ACKNOWLEDGEMENT_SECONDS)
        index = self._cursor_index
        if scale.is_reversed:
            index = _ESTIMATE_STEP_COUNT - index
        return {"estimate": index / _ESTIMATE_STEP_COUNT, "estimate_time": seconds}

    def _list_cursor_targets(self) -> dict[str, int]:
        """Return the cursor's index after each key. The keys `point_N` can only be clicked."""
        left_index = max(self._cursor_index - 1, 0)
        right_index = min(self._cursor_index + 1, _ESTIMATE_STEP_COUNT)
        left_key, right_key = self._scene.keys[:2]
        targets = {f"point_{index}": index for index in range(len(_ESTIMATE_AREAS))}
        targets |= {"left": left_index, "right": right_index}
        targets |= {left_key: left_index, right_key: right_index}
        for key in self._confirm_keys:
            targets.pop(key, None)
        return targets

    @property
    def _confirm_keys(self) -> list[str]:
        """The task's third key, if it has one, so that a button box suffices; then space."""
        return [*self._scene.keys[2:3], CONTINUE_KEY]

    def _make_estimate_prompt(
        self, scale: EstimateScale, targets: dict[str, int], timeout: float
    ) -> ResponsePrompt:
        controller = self._controller
        if controller.speed:
            return ResponsePrompt([], timeout)
        options = [
            controller.make_option(key, _ESTIMATE_AREAS[index] if "point_" in key else None)
            for key, index in targets.items()
        ]
        acknowledgement = self._render_estimate(scale, is_confirmed=True)
        options += [
            replace(controller.make_option(key, _CONFIRM_AREA), acknowledgement=acknowledgement)
            for key in self._confirm_keys
        ]
        return ResponsePrompt(options, timeout)

    def _render_confidence(
        self, keys: Sequence[str], areas: Sequence[Area], selected_index: int | None
    ) -> DisplayList:
        format_text = self._texts.format_text
        # With two points, the labels would overlap under their cells.
        label_x = max(areas[-1].x, 0.13)
        return [
            Text(format_text("confidence_question"), 0, 0.18, 0.045),
            *_render_cells(keys, areas, selected_index, 0.04),
            Text(format_text("confidence_low"), -label_x, -0.12, 0.032, wrap_width=0.24),
            Text(format_text("confidence_high"), label_x, -0.12, 0.032, wrap_width=0.24),
        ]

    def _render_estimate(self, scale: EstimateScale, is_confirmed: bool = False) -> DisplayList:
        texts = self._texts
        # Each half of the scale shows the probability of the hypothesis at its end.
        labels = [
            f"{max(index, _ESTIMATE_STEP_COUNT - index) / _ESTIMATE_STEP_COUNT:.0%}"
            for index in range(len(_ESTIMATE_AREAS))
        ]
        display_list = [
            *self._scene.render_estimate(),
            Text(scale.question, 0, -0.11, 0.036, wrap_width=1.25),
            *_render_cells(labels, _ESTIMATE_AREAS, self._cursor_index, 0.028),
            Text(scale.left_label, -0.44, -0.29, 0.03, wrap_width=0.4),
            Text(scale.right_label, 0.44, -0.29, 0.03, wrap_width=0.4),
        ]
        if is_confirmed:
            return display_list
        left_key, right_key = self._scene.keys[:2]
        hint = texts.format_text(
            "estimate_keys", left=left_key, right=right_key, confirm=self._confirm_keys[0]
        )
        display_list.append(Text(hint, 0, -0.44, 0.028, MUTED_COLOUR, wrap_width=1.25))
        if self._controller.is_mouse_enabled:
            display_list.append(Polygon(_CONFIRM_AREA.make_outline(), PANEL_COLOUR))
            display_list.append(Text(texts.format_text("estimate_done"), 0, _CONFIRM_AREA.y, 0.03))
        return display_list


def _render_cells(
    labels: Sequence[str], areas: Sequence[Area], selected_index: int | None, text_height: float
) -> DisplayList:
    display_list: DisplayList = []
    for index, (label, area) in enumerate(zip(labels, areas, strict=True)):
        is_selected = index == selected_index
        cell_colour = FOREGROUND_COLOUR if is_selected else PANEL_COLOUR
        text_colour = BACKGROUND_COLOUR if is_selected else FOREGROUND_COLOUR
        display_list.append(Polygon(area.make_outline(), cell_colour))
        display_list.append(Text(label, area.x, area.y, text_height, text_colour))
    return display_list
