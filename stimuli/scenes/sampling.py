"""The scene of the sampling task: a bout's prizes, and the two offers as probability wheels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yoked.experiment.tasks.sampling import ACCEPT, FIRST, REDRAW, SECOND, Sampling
from yoked.stimuli.colours import BACKGROUND_COLOUR, MUTED_COLOUR, PALETTE, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.scenes.buttons import ButtonScene
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.shapes import compute_row_centers, make_polygon, make_rectangle

_BUTTON_TEXT_NAMES = {ACCEPT: "accept", REDRAW: "redraw", FIRST: "gamble", SECOND: "gamble"}
_PRIZE_Y = 0.27
_WHEEL_Y = -0.02
_WHEEL_RADIUS = 0.15
_MIN_SECTOR_PROBABILITY = 0.002
_MAX_SECTOR_PROBABILITY = 0.999


class SamplingScene(ButtonScene[Sampling]):
    @classmethod
    def count_positions(cls, task: Sampling) -> int:
        """Return 2: the buttons first accept or redraw, and then select one of the offers."""
        return 2

    def make_placeholder_values(self) -> dict[str, Any]:
        cost_points = self.format_point_count(self.task.cost)
        return {**super().make_placeholder_values(), "cost_points": cost_points}

    def format_button_label(self, action: int) -> str:
        cost_points = self.format_points(self.task.cost)
        return self.texts.format_text(_BUTTON_TEXT_NAMES[action], points=cost_points)

    def render_stimulus(self) -> DisplayList:
        return self._render_prizes() + self._render_wheel(FIRST) + self._render_wheel(SECOND)

    def render_outcome(self, action: int, reward: float) -> DisplayList | None:
        if action < FIRST:
            return None
        points = self.render_points(reward, self.get_area(action).x, 0.175, 0.055)
        return [*self.render_selection(action), points]

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        format_text = self.texts.format_text
        sentences = [format_text("words_prizes", prizes="; ".join(self._list_prizes()))]
        text_name = "words_gamble" if self.observation["accepted"] else "words_offer"
        for action in sorted([FIRST, SECOND], key=self.get_position):
            label = labels[self.get_position(action)]
            prize = self._format_offer(action)
            chance = self._format_probability(action)
            sentences.append(format_text(text_name, label=label, prize=prize, chance=chance))
        return sentences

    def _list_prizes(self) -> list[str]:
        return [self.texts.format_number(prize) for prize in self.observation["magnitude"]]

    def _format_offer(self, action: int) -> str:
        return self.texts.format_number(self.observation["offer"][action - FIRST])

    def _format_probability(self, action: int) -> str:
        if not self.observation["accepted"]:
            return "?"
        return f"{self.observation['chance'][action - FIRST]:.0%}"

    def _render_prizes(self) -> DisplayList:
        prizes = self._list_prizes()
        spacing = min(0.16, 1.25 / len(prizes))
        display_list: DisplayList = []
        for x, prize in zip(compute_row_centers(len(prizes), spacing), prizes, strict=True):
            display_list += [
                Polygon(make_rectangle(x, _PRIZE_Y, 0.86 * spacing, 0.08), PANEL_COLOUR),
                fit_text(prize, x, _PRIZE_Y, min(0.042, 0.4 * spacing), 0.8 * spacing),
            ]
        return display_list

    def _render_wheel(self, action: int) -> DisplayList:
        x = self.get_area(action).x
        return [
            Polygon(make_polygon(x, _WHEEL_Y, _WHEEL_RADIUS, 80), PANEL_COLOUR),
            *_render_sector(x, self.observation["chance"][action - FIRST]),
            Polygon(make_polygon(x, _WHEEL_Y, 0.09, 60), BACKGROUND_COLOUR),
            fit_text(self._format_offer(action), x, _WHEEL_Y, 0.06, 0.155),
            Text(self._format_probability(action), x, -0.215, 0.04, MUTED_COLOUR),
        ]


def _render_sector(x: float, probability: float) -> DisplayList:
    if probability <= _MIN_SECTOR_PROBABILITY:
        return []
    angles = np.linspace(0, 2 * np.pi * min(probability, _MAX_SECTOR_PROBABILITY), 60)
    x_coordinates = x + _WHEEL_RADIUS * np.sin(angles)
    y_coordinates = _WHEEL_Y + _WHEEL_RADIUS * np.cos(angles)
    arc = zip(x_coordinates.tolist(), y_coordinates.tolist(), strict=True)
    return [Polygon([(x, _WHEEL_Y), *arc], PALETTE[0])]
