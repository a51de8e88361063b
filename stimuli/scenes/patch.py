"""The scene of the patch task: a tree whose fruit shows the expected reward."""

import math
from collections.abc import Sequence
from typing import Any

from yoked.experiment.tasks.patch import LEAVE, STAY, Patch
from yoked.stimuli.colours import FOREGROUND_COLOUR, MUTED_COLOUR, PALETTE, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.scenes.buttons import ButtonScene
from yoked.stimuli.shapes import compute_row_centers, make_polygon, make_rectangle

_TRUNK_COLOUR = "#8A6A4F"
_CROWN_COLOUR = "#0B6B52"
_FRUIT_COLOUR = PALETTE[4]
_FRUIT_COUNT = 30
_FRUIT_STRIDE = 7
_GOLDEN_ANGLE = 2.4
_PATH_DOT_COUNT = 12
_GROUND_Y = -0.21
# The x, y and radius of each circle in the crown of a full-size tree.
_CROWN_CIRCLES = [(0, 0.17, 0.135), (-0.115, 0.08, 0.115), (0.115, 0.08, 0.115), (0, 0.05, 0.12)]
_ARROW_HEAD = [(0.37, -0.16), (0.41, -0.18), (0.37, -0.2)]
_GROUND = Polygon(make_rectangle(0, -0.215, 1.2, 0.012), PANEL_COLOUR)


class PatchScene(ButtonScene[Patch]):
    has_fixation_interval = False
    example_actions = (STAY,)

    def make_placeholder_values(self) -> dict[str, Any]:
        miss_seconds = float(self.task.harvest_ticks * self.task.tick_seconds)
        leave_text_name = "leave_after_harvest" if self.task.first_forced else "leave_any_time"
        return {
            **super().make_placeholder_values(),
            "miss_seconds": miss_seconds,
            "leave_rule": self.texts.format_text(leave_text_name),
        }

    def format_button_label(self, action: int) -> str:
        if action == STAY:
            return self.texts.format_text("stay")
        travel_seconds = float(self.observation["delay"] * self.task.tick_seconds)
        return self.texts.format_text("leave", seconds=travel_seconds)

    def render_stimulus(self) -> DisplayList:
        fruit = [_render_fruit(fruit_index) for fruit_index in range(self._count_fruit())]
        return [_GROUND, *_render_tree(0, scale=1), *fruit]

    def render_outcome(self, action: int, reward: float) -> DisplayList:
        if action == LEAVE:
            return self._render_travel()
        return [*self.render_stimulus(), self.render_points(reward, 0.44, 0.1)]

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        return [self.texts.format_text("words_fruit", count=self._count_fruit())]

    def _count_fruit(self) -> int:
        _, reward_width = self.task.reward_scale
        fruit_count = math.ceil(_FRUIT_COUNT * self.observation["expected"] / reward_width)
        return int(min(fruit_count, _FRUIT_COUNT))

    def _render_travel(self) -> DisplayList:
        path_dots = [
            Polygon(make_polygon(x, -0.18, 0.008), MUTED_COLOUR)
            for x in compute_row_centers(_PATH_DOT_COUNT, 0.06)
        ]
        return [
            _GROUND,
            *_render_tree(-0.5, scale=0.35),
            *_render_tree(0.5, scale=0.35),
            *path_dots,
            Polygon(_ARROW_HEAD, FOREGROUND_COLOUR),
            Text(self.texts.format_text("travelling"), 0, 0.1, 0.045),
        ]


def _render_tree(x: float, scale: float) -> DisplayList:
    def scale_height(y: float) -> float:
        return _GROUND_Y + scale * (y - _GROUND_Y)

    trunk = make_rectangle(x, scale_height(-0.11), 0.05 * scale, 0.2 * scale)
    display_list: DisplayList = [Polygon(trunk, _TRUNK_COLOUR)]
    for x_offset, y, radius in _CROWN_CIRCLES:
        circle = make_polygon(x + scale * x_offset, scale_height(y), scale * radius)
        display_list.append(Polygon(circle, _CROWN_COLOUR))
    return display_list


def _render_fruit(fruit_index: int) -> Polygon:
    # A sunflower spiral distributes the fruit evenly, and the stride does so for any prefix.
    spiral_index = fruit_index * _FRUIT_STRIDE % _FRUIT_COUNT
    distance = math.sqrt((spiral_index + 0.5) / _FRUIT_COUNT)
    angle = _GOLDEN_ANGLE * spiral_index
    x = 0.18 * distance * math.cos(angle)
    y = 0.105 + 0.14 * distance * math.sin(angle)
    return Polygon(make_polygon(x, y, 0.016), _FRUIT_COLOUR)
