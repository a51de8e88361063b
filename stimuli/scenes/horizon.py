"""The scene of the horizon task: two slot machines, each a column with one slot per choice."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from yoked.data.schema import MISS
from yoked.experiment.task import Observation
from yoked.experiment.tasks.horizon import Horizon
from yoked.stimuli.colours import (
    BACKGROUND_COLOUR,
    FOREGROUND_COLOUR,
    MUTED_COLOUR,
    PALETTE,
    PANEL_COLOUR,
)
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.scenes.base import EXAMPLE_SEED, Scene, SceneObservation, render_frame
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.shapes import Area, compute_row_centers, make_emblem, make_rectangle

_MACHINE_WIDTH = 0.22
_MACHINE_TOP = 0.3
_HEADER_HEIGHT = 0.075
_MAX_SLOTS_HEIGHT = 0.6
_MAX_ROW_HEIGHT = 0.06
_BOTTOM_PADDING = 0.008
_UNPLAYED_MARK = "×"


class _Play(NamedTuple):
    arm: int
    """`MISS` if no arm was played."""
    payoff: float


class HorizonScene(Scene[Horizon]):
    """A machine is as long as the game, and only a machine on offer has its next slot lit."""

    @property
    def has_fixation_interval(self) -> bool:  # type: ignore[override]
        """The payoffs stay visible throughout a game, so the cross only separates games."""
        return self._remaining_count == 1

    def compute_areas(self) -> list[Area]:
        centers = compute_row_centers(self.task.arms, 0.36)
        return [self._make_machine_area(x, self.task.max_game_length) for x in centers]

    def start_episode(self, seed: int, episode_index: int) -> None:
        super().start_episode(seed, episode_index)
        self._plays: list[_Play] = []

    def set_observation(self, observation: SceneObservation) -> None:
        if observation["step"] == 0:
            self._plays = []
        else:
            self._plays.append(_find_play(self.observation, observation))
        super().set_observation(observation)

    def list_example_observations(self) -> list[Observation]:
        """Return the observations up to the first free choice of a game of the longest horizon."""
        task = self.task.with_overrides(horizons=[max(self.task.horizons)])
        world = task.draw(np.random.default_rng(EXAMPLE_SEED), 1)
        state = task.start(world)
        observations = [task.observe(world, state)]
        for _ in range(task.forced_count):
            state, _ = task.step(world, state, observations[-1].legal.argmax(axis=1))
            observations.append(task.observe(world, state))
        return observations

    def make_placeholder_values(self) -> dict[str, Any]:
        horizons = [str(horizon) for horizon in sorted(set(self.task.horizons))]
        free_counts = horizons[-1]
        if len(horizons) > 1:
            first = ", ".join(horizons[:-1])
            free_counts = self.texts.format_text("horizon_or", first=first, last=horizons[-1])
        forced_rule = self.texts.format_text("horizon_forced_rule", count=self.task.forced_count)
        return {
            **super().make_placeholder_values(),
            "forced_rule": forced_rule if self.task.forced_count else "",
            "free_counts": free_counts,
        }

    def format_points(self, reward: float) -> str:
        """Return `reward` with all its digits, and without a plus sign."""
        return self.texts.format_number(reward)

    def render_choice(self, legal_actions: Sequence[int]) -> DisplayList:
        return self._render_game(self._plays, legal_actions)

    def render_selection(self, action: int) -> DisplayList:
        frame = render_frame(self._get_machine_area(action))
        return frame + self._render_game(self._plays, [action])

    def render_outcome(self, action: int, reward: float) -> DisplayList:
        frame = render_frame(self._get_machine_area(action))
        return frame + self._render_game([*self._plays, _Play(action, reward)], [])

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        format_text = self.texts.format_text
        sentences = [f"{self._format_game_counter()}."]
        for arm in sorted(range(self.task.arms), key=self.get_position):
            payoffs = [self.format_points(play.payoff) for play in self._plays if play.arm == arm]
            text_name = "words_horizon_payoffs" if payoffs else "words_horizon_unplayed"
            label = labels[self.get_position(arm)]
            sentences.append(format_text(text_name, label=label, payoffs="; ".join(payoffs)))
        return [*sentences, format_text("words_horizon_remaining", count=self._remaining_count)]

    @property
    def _game_length(self) -> int:
        return int(self.task.forced_count + self.observation["horizon"])

    @property
    def _remaining_count(self) -> int:
        return int(self._game_length - self.observation["step"])

    @property
    def _row_height(self) -> float:
        return min(_MAX_ROW_HEIGHT, _MAX_SLOTS_HEIGHT / self.task.max_game_length)

    def _make_machine_area(self, x: float, slot_count: int) -> Area:
        height = _HEADER_HEIGHT + slot_count * self._row_height + _BOTTOM_PADDING
        return Area(x, _MACHINE_TOP - height / 2, _MACHINE_WIDTH, height)

    def _get_machine_area(self, arm: int) -> Area:
        return self._make_machine_area(self.get_area(arm).x, self._game_length)

    def _format_game_counter(self) -> str:
        number = self.observation["trial"] + 1
        return self.texts.format_text("horizon_game_counter", count=number, total=self.task.games)

    def _render_game(self, plays: Sequence[_Play], lit_arms: Sequence[int]) -> DisplayList:
        display_list: DisplayList = [Text(self._format_game_counter(), 0, 0.35, 0.03, MUTED_COLOUR)]
        for arm in range(self.task.arms):
            display_list += self._render_machine(arm, plays, is_lit=arm in lit_arms)
        return display_list

    def _render_machine(self, arm: int, plays: Sequence[_Play], *, is_lit: bool) -> DisplayList:
        area = self._get_machine_area(arm)
        style_index = (arm + self.layout.colour_offset) % self.task.arms
        emblem = make_emblem(style_index, area.x, _MACHINE_TOP - _HEADER_HEIGHT / 2, 0.026)
        display_list: DisplayList = [
            Polygon(area.make_outline(), PALETTE[style_index]),
            Polygon(emblem, BACKGROUND_COLOUR),
        ]
        row_height = self._row_height
        slot_width = area.width - 0.03
        for row in range(self._game_length):
            y = _MACHINE_TOP - _HEADER_HEIGHT - (row + 0.5) * row_height
            colour = FOREGROUND_COLOUR if is_lit and row == len(plays) else PANEL_COLOUR
            outline = make_rectangle(area.x, y, slot_width, 0.86 * row_height, 0.006)
            display_list.append(Polygon(outline, colour))
            if row < len(plays) and plays[row].arm == arm:
                text = self.format_points(plays[row].payoff)
                display_list.append(fit_text(text, area.x, y, 0.7 * row_height, slot_width))
            elif row < len(plays):
                display_list.append(Text(_UNPLAYED_MARK, area.x, y, 0.6 * row_height, MUTED_COLOUR))
        if is_lit:
            key = self.keys[self.get_position(arm)]
            y = area.y - area.height / 2 - 0.05
            display_list.append(fit_text(key, area.x, y, 0.045, 0.34, MUTED_COLOUR))
        return display_list


def _find_play(before: SceneObservation, after: SceneObservation) -> _Play:
    """Return the play between two consecutive observations of a game."""
    for arm, play_count in enumerate(after["play_count"]):
        if play_count > before["play_count"][arm]:
            return _Play(arm, after["payoff_sum"][arm] - before["payoff_sum"][arm])
    return _Play(MISS, 0.0)
