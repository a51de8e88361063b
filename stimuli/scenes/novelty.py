"""The scene of the novelty bandit: cards, with a new random pattern for every option."""

from collections.abc import Sequence

import numpy as np

from yoked.experiment.task import Observation
from yoked.experiment.tasks.novelty import Novelty
from yoked.stimuli.colours import PALETTE, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon
from yoked.stimuli.scenes.base import Scene, SceneObservation, render_frame
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.shapes import Outline

_ROSETTE_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
_ROSETTE_RADII = (0.44, 0.29, 0.15)
"""The radii of a pattern's three nested rosettes, as fractions of the card's width."""


class NoveltyScene(Scene[Novelty]):
    def start_episode(self, seed: int, episode_index: int) -> None:
        super().start_episode(seed, episode_index)
        self._episode_seed = [seed, episode_index]
        self._patterns = [self._render_pattern(arm, 0) for arm in range(self.task.arms)]

    def set_observation(self, observation: SceneObservation) -> None:
        super().set_observation(observation)
        for arm in self._list_new_arms():
            self._patterns[arm] = self._render_pattern(arm, observation["trial"])

    def render_choice(self, legal_actions: Sequence[int]) -> DisplayList:
        display_list = self._render_options()
        badge = self.texts.format_text("new")
        for arm in self._list_new_arms():
            area = self.get_area(arm)
            display_list.append(fit_text(badge, area.x, area.height / 2 + 0.045, 0.04, area.width))
        return display_list

    def render_selection(self, action: int) -> DisplayList:
        return render_frame(self.get_area(action)) + self._render_options()

    def list_example_observations(self) -> list[Observation]:
        """Mark the last option as new, which no option is in a first trial."""
        is_new = np.arange(self.task.arms) == self.task.arms - 1
        return [self.task.example_observation._replace(shown={"new": is_new[None]})]

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        return [
            self.texts.format_text("words_new", label=labels[position])
            for position in self.list_positions(self._list_new_arms())
        ]

    def _list_new_arms(self) -> list[int]:
        return [arm for arm, is_new in enumerate(self.observation["new"]) if is_new]

    def _render_options(self) -> DisplayList:
        cards = [Polygon(area.make_outline(), PANEL_COLOUR) for area in self.areas]
        rosettes = [rosette for pattern in self._patterns for rosette in pattern]
        return [*cards, *self.render_key_labels(range(self.task.arms)), *rosettes]

    def _render_pattern(self, arm: int, first_trial: int) -> DisplayList:
        """Return the pattern of the option that appeared in `first_trial`, also after a resume."""
        rng = np.random.default_rng([*self._episode_seed, arm, first_trial])
        area = self.get_area(arm)
        pattern: DisplayList = []
        for relative_radius, colour in zip(_ROSETTE_RADII, rng.permutation(PALETTE), strict=False):
            outline = _make_random_rosette(rng, area.x, relative_radius * area.width)
            pattern.append(Polygon(outline, str(colour)))
        return pattern


def _make_random_rosette(rng: np.random.Generator, x: float, max_radius: float) -> Outline:
    petal_count = rng.integers(3, 10)
    phase = rng.uniform(0, 7)
    exponent = rng.uniform(0.4, 2.5)
    amplitude = rng.uniform(0.08, 0.28)
    cosine = np.cos(petal_count * _ROSETTE_ANGLES + phase)
    waveform = np.abs(cosine) ** exponent * np.sign(cosine)
    radii = max_radius * (1 + amplitude * waveform - amplitude)
    x_coordinates = x + radii * np.sin(_ROSETTE_ANGLES)
    y_coordinates = radii * np.cos(_ROSETTE_ANGLES)
    return list(zip(x_coordinates.tolist(), y_coordinates.tolist(), strict=True))
