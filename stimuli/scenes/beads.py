"""The scene of the beads task. Blue beads are circles, and orange beads are diamonds."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from yoked.experiment.tasks.beads import BLUE, DRAW, ORANGE, Beads
from yoked.stimuli.colours import ERROR_COLOUR, MUTED_COLOUR, PALETTE, PANEL_COLOUR, SUCCESS_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text, transform_display_list
from yoked.stimuli.scenes.base import EstimateScale, SceneObservation
from yoked.stimuli.scenes.buttons import ButtonScene
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.shapes import compute_row_centers, make_polygon, make_rectangle

_BUTTON_TEXT_NAMES = {BLUE: "blue", ORANGE: "orange", DRAW: "draw"}
_COLOUR_TEXT_NAMES = {BLUE: "words_blue", ORANGE: "words_orange"}
_DRAW_POSITION = 2
_JAR_BEAD_COUNT = 20
_JAR_COLUMN_COUNT = 4
# The fixed seed gives both jars, and all participants, the same arrangement.
_JAR_BEAD_RANKS = np.random.default_rng(1).permutation(_JAR_BEAD_COUNT)
_HISTORY_Y = 0.26
_HISTORY_COLUMN_COUNT = 20
_MAX_HISTORY_ROW_COUNT = 4


class _Slot(NamedTuple):
    x: float
    y: float
    radius: float


class BeadsScene(ButtonScene[Beads]):
    example_actions = (DRAW, DRAW)

    def make_placeholder_values(self) -> dict[str, Any]:
        task = self.task
        visibility_text_name = "beads_history" if self.presentation.history else "beads_no_history"
        return {
            **super().make_placeholder_values(),
            "majority": 100.0 * task.q,
            "minority": 100.0 * (1 - task.q),
            "correct_points": self.format_point_count(task.reward_correct),
            "error_points": self.format_point_count(task.reward_error),
            "cost_points": self.format_point_count(task.cost),
            "visible_beads": self.texts.format_text(visibility_text_name),
        }

    def get_position(self, action: int) -> int:
        """Return the position of `action`. Only the two jars are counterbalanced."""
        return _DRAW_POSITION if action == DRAW else (action + self.layout.position_offset) % 2

    def start_episode(self, seed: int, episode_index: int) -> None:
        super().start_episode(seed, episode_index)
        self._drawn_colours: list[int] = []

    def set_observation(self, observation: SceneObservation) -> None:
        super().set_observation(observation)
        # Step 0 discards the beads of the previous trial.
        self._drawn_colours[observation["step"] :] = [observation["bead"]]

    def format_button_label(self, action: int) -> str:
        return self.texts.format_text(_BUTTON_TEXT_NAMES[action])

    def render_cue(self) -> DisplayList:
        return [
            *self._render_jar(BLUE, self.get_area(BLUE).x),
            *self._render_jar(ORANGE, self.get_area(ORANGE).x),
            Text("?", self.get_area(DRAW).x, -0.11, 0.16, MUTED_COLOUR),
        ]

    def render_stimulus(self) -> DisplayList:
        return self.render_cue() + self._render_beads()

    def render_selection(self, action: int) -> DisplayList:
        # Without the history, the gap separates two successive beads of one colour.
        beads = self._render_beads() if self.presentation.history else []
        return self.render_cue() + beads + self.render_selected_button(action)

    def render_outcome(self, action: int, reward: float) -> DisplayList | None:
        if action == DRAW:
            return None
        colour = SUCCESS_COLOUR if reward == self.task.reward_correct else ERROR_COLOUR
        x = self.get_area(action).x
        feedback = fit_text(self._format_feedback(reward), x, 0.1, 0.05, 0.5, colour)
        return [*self.render_selection(action), feedback]

    def get_estimate_scale(self) -> EstimateScale:
        """Return the scale of the probability of the blue jar."""
        left_jar, right_jar = self._list_jars()
        return EstimateScale(
            question=self.texts.format_text("estimate_beads"),
            left_label=self.format_button_label(left_jar),
            right_label=self.format_button_label(right_jar),
            is_reversed=left_jar == BLUE,
        )

    def render_estimate(self) -> DisplayList:
        left_jar, right_jar = self._list_jars()
        jars = self._render_jar(left_jar, -0.8) + self._render_jar(right_jar, 0.8)
        return transform_display_list(jars, 0.6, 0.095) + self._render_beads()

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        format_text = self.texts.format_text
        names = [format_text(_COLOUR_TEXT_NAMES[colour]) for colour in self._drawn_colours]
        if not self.presentation.history:
            return [format_text("words_bead", colour=names[-1])]
        remaining_count = self.task.max_draws - len(names)
        return [format_text("words_beads", colours=", ".join(names), count=remaining_count)]

    def describe_outcome(self, action: int, reward: float, labels: Sequence[str]) -> str:
        if action not in (BLUE, ORANGE):
            return super().describe_outcome(action, reward, labels)
        label = labels[self.get_position(action)]
        feedback = self._format_feedback(reward)
        return self.texts.format_text("words_guess", label=label, feedback=feedback)

    def _list_jars(self) -> list[int]:
        """Return the jars from left to right."""
        return sorted([BLUE, ORANGE], key=self.get_position)

    def _format_feedback(self, reward: float) -> str:
        text_name = "right" if reward == self.task.reward_correct else "wrong"
        return self.texts.format_text(text_name, points=self.format_points(reward))

    def _render_beads(self) -> DisplayList:
        if not self.presentation.history:
            return [_render_bead(self._drawn_colours[-1], _Slot(0, _HISTORY_Y, 0.06))]
        slots = _compute_history_slots(self.task.max_draws)
        beads = map(_render_bead, self._drawn_colours, slots, strict=False)
        empty_slots = [
            Polygon(make_polygon(slot.x, slot.y, max(slot.radius / 3, 0.006), 12), PANEL_COLOUR)
            for slot in slots[len(self._drawn_colours) :]
        ]
        return [*beads, *empty_slots]

    def _render_jar(self, majority_colour: int, x: float) -> DisplayList:
        display_list: DisplayList = [
            Polygon(make_rectangle(x, 0.035, 0.19, 0.03, 0.008), MUTED_COLOUR),
            Polygon(make_rectangle(x, -0.11, 0.26, 0.265, 0.045), MUTED_COLOUR),
            Polygon(make_rectangle(x, -0.11, 0.248, 0.253, 0.04), PANEL_COLOUR),
        ]
        minority_colour = ORANGE if majority_colour == BLUE else BLUE
        # A jar shows both colours for any q, since it contains both.
        majority_count = min(round(self.task.q * _JAR_BEAD_COUNT), _JAR_BEAD_COUNT - 1)
        for bead_index, rank in enumerate(_JAR_BEAD_RANKS):
            colour = majority_colour if rank < majority_count else minority_colour
            row, column = divmod(bead_index, _JAR_COLUMN_COUNT)
            slot = _Slot(x + 0.054 * (column - 1.5), -0.205 + 0.047 * row, 0.02)
            display_list.append(_render_bead(colour, slot))
        return display_list


def _render_bead(colour: int, slot: _Slot) -> Polygon:
    if colour == BLUE:
        outline = make_polygon(slot.x, slot.y, slot.radius)
    else:
        outline = make_polygon(slot.x, slot.y, 1.15 * slot.radius, vertex_count=4)
    return Polygon(outline, PALETTE[colour])


def _compute_history_slots(slot_count: int) -> list[_Slot]:
    """Return the grid cell of each bead of a trial. Many beads make the rows longer."""
    required_column_count = math.ceil(slot_count / _MAX_HISTORY_ROW_COUNT)
    column_count = min(slot_count, max(_HISTORY_COLUMN_COUNT, required_column_count))
    spacing = min(0.095, 1.2 / column_count)
    column_centers = compute_row_centers(column_count, spacing)
    row_offsets = compute_row_centers(math.ceil(slot_count / column_count), spacing)
    slots = []
    for slot_index in range(slot_count):
        row, column = divmod(slot_index, column_count)
        slots.append(_Slot(column_centers[column], _HISTORY_Y - row_offsets[row], 0.38 * spacing))
    return slots
