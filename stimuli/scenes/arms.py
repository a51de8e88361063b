"""The default scene of tasks with arms: a row of slot machines."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yoked.core.errors import YokedError
from yoked.experiment.session.study import Question
from yoked.experiment.task import Observation
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.designs import DesignedArms
from yoked.stimuli.colours import (
    BACKGROUND_COLOUR,
    FOREGROUND_COLOUR,
    MUTED_COLOUR,
    PALETTE,
    PANEL_COLOUR,
)
from yoked.stimuli.display import DisplayList, Polygon
from yoked.stimuli.scenes.arm_positions import arrange_arms, has_random_sides, list_offered_arms
from yoked.stimuli.scenes.base import EXAMPLE_SEED, Scene, render_frame
from yoked.stimuli.scenes.design_texts import (
    adapt_questions,
    has_safe_arms,
    list_design_features,
    make_drift_placeholders,
)
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.shapes import (
    Area,
    compute_row_centers,
    make_emblem,
    make_polygon,
    make_rectangle,
)

_MAX_ARM_COUNT = 42
"""The number of distinct combinations of a colour and an emblem."""


class ArmsScene[TaskType: Arms](Scene[TaskType]):
    """A slot machine for each arm, with a display that shows the reward.

    There is one position for each arm of the largest offer. A machine that cannot be chosen in a
    forced trial is grey.
    """

    @classmethod
    def count_positions(cls, task: TaskType) -> int:
        if task.max_offer_size < task.arms and task.arms > _MAX_ARM_COUNT:
            raise YokedError(
                f"the screen has {_MAX_ARM_COUNT} different machines, too few for arms={task.arms}"
            )
        return task.max_offer_size

    def get_position(self, action: int) -> int:
        position = arrange_arms(self.task, self.observation)[action]
        # Random sides need no counterbalancing, and so `side` in the records is the true position.
        return position if has_random_sides(self.task) else super().get_position(position)

    def compute_areas(self) -> list[Area]:
        scale = self._scale
        centers = compute_row_centers(len(self.keys), scale)
        return [Area(x, 0, 0.72 * scale, 1.1 * scale) for x in centers]

    def get_style_index(self, arm: int) -> int:
        """Return the index of the colour and emblem of `arm`, which can be counterbalanced."""
        return (arm + self.layout.colour_offset) % self.task.arms

    def render_choice(self, legal_actions: Sequence[int]) -> DisplayList:
        arms = arrange_arms(self.task, self.observation)
        offered_arms = list_offered_arms(self.task, self.observation)
        machines = [part for arm in arms for part in self._render_machine(arm, arm in offered_arms)]
        key_labels = self.render_key_labels(legal_actions or offered_arms)
        return [*machines, *self._render_risk_labels(), *key_labels]

    def render_selection(self, action: int) -> DisplayList:
        scale = self._scale
        x = self.get_area(action).x
        dots = [
            Polygon(make_polygon(x + offset, self._display_y, 0.035 * scale), BACKGROUND_COLOUR)
            for offset in compute_row_centers(3, 0.14 * scale)
        ]
        return [*super().render_selection(action), *dots]

    def render_outcome(self, action: int, reward: float) -> DisplayList:
        scale = self._scale
        area = self.get_area(action)
        text = self.format_points(reward)
        points = fit_text(
            text, area.x, self._display_y, 0.2 * scale, 0.56 * scale, BACKGROUND_COLOUR
        )
        return [*render_frame(area), *self.render_choice([]), points]

    def render_emblem(self, arm: int, area: Area) -> DisplayList:
        """Return the symbol that identifies `arm` within `area`, such as an `Image`."""
        outline = make_emblem(self.get_style_index(arm), area.x, area.y, 0.4 * area.height)
        return [Polygon(outline, BACKGROUND_COLOUR)]

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        """Name the machine at each position if that varies, and say which machines are safe."""
        arms = sorted(arrange_arms(self.task, self.observation), key=self.get_position)
        sentences = []
        for arm in arms:
            label = labels[self.get_position(arm)]
            if "sides" in list_design_features(self.task):
                number = self.get_style_index(arm) + 1
                sentences.append(
                    self.texts.format_text("words_machine", label=label, number=number)
                )
            if has_safe_arms(self.task):
                text_name = "words_safe" if self._is_safe(arm) else "words_risky"
                sentences.append(self.texts.format_text(text_name, label=label))
        return sentences

    def list_example_observations(self) -> list[Observation]:
        """Show a free choice, with a safe and a risky machine if the design has both."""
        if not isinstance(self.task, DesignedArms) or not list_design_features(self.task):
            return super().list_example_observations()
        task = self.task.with_overrides(forced_trials=0, forced_rate=0)
        world = task.draw(np.random.default_rng(EXAMPLE_SEED), 1)
        observation = task.observe(world, task.start(world))
        if 0 < task.safe_rate < 1:
            observation.shown["safe"] = observation.legal.cumsum(axis=1) % 2 == 1
        return [observation]

    def make_placeholder_values(self) -> dict[str, Any]:
        return super().make_placeholder_values() | make_drift_placeholders(self.texts, self.task)

    def format_further_rules(self) -> str:
        names = list_design_features(self.task)
        return "\n\n".join(
            filter(None, (self.texts.format_text(f"design_{name}") for name in names))
        )

    def list_questions(self) -> list[Question]:
        return adapt_questions(self.texts, self.task, super().list_questions())

    def format_points(self, reward: float) -> str:
        """Return `reward` with all its digits, and without a plus sign."""
        return self.texts.format_number(reward)

    @property
    def _scale(self) -> float:
        """The distance between two machines, and the unit of their dimensions."""
        return min(0.31, 1.28 / len(self.keys))

    @property
    def _display_y(self) -> float:
        return -0.03 * self._scale

    def _is_safe(self, arm: int) -> bool:
        shown = {name: np.array([value]) for name, value in self.observation.items()}
        observation = self.task.example_observation._replace(shown=shown)
        return bool(self.task.compute_noise_ratios(observation)[0, arm] == 0)

    def _render_risk_labels(self) -> DisplayList:
        if not has_safe_arms(self.task):
            return []
        labels: DisplayList = []
        for arm in arrange_arms(self.task, self.observation):
            area = self.get_area(arm)
            text = self.texts.format_text("safe" if self._is_safe(arm) else "risky")
            labels.append(fit_text(text, area.x, area.height / 2 + 0.045, 0.04, area.width))
        return labels

    def _render_machine(self, arm: int, is_offered: bool) -> DisplayList:
        scale = self._scale
        area = self.get_area(arm)
        x = area.x
        colour = PALETTE[self.get_style_index(arm) % len(PALETTE)]
        lever_colour = MUTED_COLOUR
        display_colour = FOREGROUND_COLOUR
        if not is_offered:
            colour = lever_colour = PANEL_COLOUR
            display_colour = BACKGROUND_COLOUR
        lever = make_rectangle(x + 0.42 * scale, 0.08 * scale, 0.03 * scale, 0.42 * scale)
        lever_base = make_rectangle(x + 0.38 * scale, -0.12 * scale, 0.11 * scale, 0.07 * scale)
        lever_knob = make_polygon(x + 0.42 * scale, 0.3 * scale, 0.05 * scale)
        display = make_rectangle(x, self._display_y, 0.58 * scale, 0.38 * scale, 0.04 * scale)
        coin_tray = make_rectangle(x, -0.39 * scale, 0.4 * scale, 0.08 * scale)
        return [
            Polygon(lever, lever_colour),
            Polygon(lever_base, lever_colour),
            Polygon(lever_knob, colour),
            Polygon(area.make_outline(), colour),
            *self.render_emblem(arm, Area(x, 0.35 * scale, 0.58 * scale, 0.3 * scale)),
            Polygon(display, display_colour),
            Polygon(coin_tray, BACKGROUND_COLOUR),
        ]
