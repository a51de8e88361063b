"""The base class of scenes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from yoked.data.schema import MISS
from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.study import Question
from yoked.experiment.task import Observation, Task
from yoked.stimuli.colours import (
    BACKGROUND_COLOUR,
    ERROR_COLOUR,
    FOREGROUND_COLOUR,
    MUTED_COLOUR,
    SUCCESS_COLOUR,
)
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.scenes.task_texts import format_task_text, list_task_questions
from yoked.stimuli.shapes import Area, compute_row_centers
from yoked.stimuli.texts import Texts

type SceneObservation = Mapping[str, Any]
"""The `shown` entries of one observation as Python values, with its `trial` and `step`."""

EXAMPLE_SEED = 0x9E3779B97F4A7C15F3
"""The arbitrary seed of the example screen, which is the same for all participants."""


class EstimateScale(NamedTuple):
    """The labels of a probability estimate, which is stored as that of one hypothesis."""

    question: str
    left_label: str
    right_label: str
    is_reversed: bool
    """Whether the left end, and not the right one, is certainty of the stored hypothesis."""


def to_scene_observation(observation: Observation) -> SceneObservation:
    """Return the first episode of `observation` as Python values."""
    arrays = {"trial": observation.trial, "step": observation.step, **observation.shown}
    return {name: values[0].tolist() for name, values in arrays.items()}


def list_legal_actions(observation: Observation) -> list[int]:
    """Return the legal actions in the first episode of `observation`."""
    return [int(action) for action in np.flatnonzero(observation.legal[0])]


class Scene[TaskType: Task](ABC):
    """The screens and texts of one task. A subclass implements at least `render_choice`.

    A position is the index of a key, from left to right. The `render_` methods return display
    lists and must not change the scene. The score occupies the screen above y = 0.38.

    Attributes
    ----------
    keys, areas
        The response key and the clickable area of each position.
    observation
        The `shown` entries of the current decision, with its `trial` and `step`.
    """

    has_fixation_interval: ClassVar[bool] = True
    """Whether a fixation cross is shown between trials."""
    example_actions: ClassVar[Sequence[int]] = ()
    """The actions that lead from the start of an episode to the example screen."""

    def __init__(
        self, texts: Texts, task: TaskType, presentation: Presentation, layout: Layout
    ) -> None:
        self.texts = texts
        self.task = task
        self.presentation = presentation
        self.layout = layout
        self.observation: SceneObservation = {}
        self.keys = presentation.list_keys(self.count_positions(task))
        self.areas = self.compute_areas()

    # Positions

    @classmethod
    def count_positions(cls, task: TaskType) -> int:
        return task.actions

    def compute_areas(self) -> list[Area]:
        """Return the clickable area of each position. The default is a row of squares."""
        spacing = min(0.39, 1.28 / len(self.keys))
        centers = compute_row_centers(len(self.keys), spacing)
        return [Area(x, 0, 0.86 * spacing, 0.86 * spacing) for x in centers]

    def get_position(self, action: int) -> int:
        return (action + self.layout.position_offset) % len(self.keys)

    def list_positions(self, actions: Iterable[int]) -> list[int]:
        return [self.get_position(action) for action in actions]

    def get_area(self, action: int) -> Area:
        return self.areas[self.get_position(action)]

    # State

    def start_episode(self, seed: int, episode_index: int) -> None:
        """Reset any state of the previous episode."""
        self.observation = {}

    def set_observation(self, observation: SceneObservation) -> None:
        """Advance to the next decision. A resume also calls this for each stored decision."""
        self.observation = observation

    def clone(self) -> Self:
        """Return a scene with the same settings, and without the state of an episode."""
        return type(self)(self.texts, self.task, self.presentation, self.layout)

    # Screens

    def render_cue(self) -> DisplayList:
        return self.render_choice([])

    @abstractmethod
    def render_choice(self, legal_actions: Sequence[int]) -> DisplayList:
        """Return the current decision. `legal_actions` is empty while no response is accepted."""

    def render_selection(self, action: int) -> DisplayList:
        """Return the screen between the response and its outcome.

        It is rendered for every legal action before the response.
        """
        area = self.get_area(action)
        return [*render_frame(area), *self.render_choice([])]

    def render_outcome(self, action: int, reward: float) -> DisplayList | None:
        """Return the feedback, or None if the next decision follows immediately."""
        area = self.get_area(action)
        points = self.render_points(reward, area.x, area.y + area.height / 2 + 0.06)
        return [*self.render_selection(action), points]

    def render_points(self, reward: float, x: float, y: float, height: float = 0.07) -> Text:
        """Return `reward` as text, in the colour of its sign."""
        colour = MUTED_COLOUR
        if reward:
            colour = SUCCESS_COLOUR if reward > 0 else ERROR_COLOUR
        max_width = min(0.5, 2 * (0.66 - abs(x)))
        return fit_text(self.format_points(reward), x, y, height, max_width, colour)

    def render_key_labels(self, actions: Iterable[int]) -> DisplayList:
        """Return the name of the key of each of `actions`, below its area."""
        max_width = 1.25 / len(self.keys)
        labels: DisplayList = []
        for position in self.list_positions(actions):
            area = self.areas[position]
            y = area.y - area.height / 2 - 0.055
            labels.append(fit_text(self.keys[position], area.x, y, 0.045, max_width, MUTED_COLOUR))
        return labels

    def get_estimate_scale(self) -> EstimateScale | None:
        """Return the labels of the probability estimate, or None if the task has none."""
        return None

    def render_estimate(self) -> DisplayList:
        """Return what is visible above the estimate's scale, between y = -0.06 and y = 0.38."""
        return []

    def list_images(self) -> list[Path]:
        """Return any image files that the first decisions may not show, to have them checked."""
        return []

    def render_example(self) -> DisplayList:
        """Return a typical choice screen, which is independent of the participant's world."""
        scene = self.clone()
        scene.start_episode(EXAMPLE_SEED, 0)
        observations = self.list_example_observations()
        for observation in observations:
            scene.set_observation(to_scene_observation(observation))
        return scene.render_choice(list_legal_actions(observations[-1]))

    def list_example_observations(self) -> list[Observation]:
        """Return the observations along `example_actions`, as far as those are legal."""
        task = self.task
        world = task.draw(np.random.default_rng(EXAMPLE_SEED), 1)
        state = task.start(world)
        observations = [task.observe(world, state)]
        for action in self.example_actions:
            if action not in list_legal_actions(observations[-1]):
                break
            state, _ = task.step(world, state, np.array([action]))
            if task.done(state).item():
                break
            observations.append(task.observe(world, state))
        return observations

    # Texts

    def make_placeholder_values(self) -> dict[str, Any]:
        """Return the values that the instructions can use."""
        return {
            "arms": self.task.actions,
            **self.task.model_dump(),
            "keys": ", ".join(self.keys),
            "deadline": self.presentation.deadline,
            "miss_points": self.format_point_count(_simulate_miss_reward(self.task)),
        }

    def format_rules(self) -> str:
        """Return the first page of the instructions."""
        rules = self._format_task_text("instructions")
        if rules is None:
            raise self.texts.make_missing_text_error(f"instructions_{self.task.name}")
        return rules

    def format_further_rules(self) -> str:
        """Return a second page of rules, which depend on the settings; empty if there are none."""
        return ""

    def format_miss_cost(self) -> str:
        """Return a sentence on what a timeout costs; empty if that is unknown."""
        return self._format_task_text("miss_cost") or ""

    def format_example_caption(self) -> str:
        """Return the explanation of `render_example`."""
        return self._format_task_text("example") or ""

    def list_questions(self) -> list[Question]:
        """Return the default quiz; empty if the task has none."""
        return list_task_questions(self.texts, self.task)

    def format_points(self, reward: float) -> str:
        """Return `reward` with its sign unless it is 0, and decimals up to the fourth digit."""
        if not reward:
            return self.texts.format_number(0.0)
        decimal_count = max(0, 3 - math.floor(math.log10(abs(reward))))
        return self.texts.format_number(round(reward, decimal_count), "+.10g")

    def format_point_count(self, reward: float) -> str:
        """Return `reward` with its unit, such as "+1 point"."""
        text_name = "one_point" if abs(reward) == 1 else "point_count"
        return self.texts.format_text(text_name, points=self.format_points(reward))

    def _format_task_text(self, prefix: str) -> str | None:
        return format_task_text(self.texts, self.task, prefix, self.make_placeholder_values())

    # Descriptions: the screens in words. `labels` names each position, in place of its key.

    def describe_choice(self, legal_actions: Sequence[int], labels: Sequence[str]) -> str:
        """Return the information of `render_choice` in words."""
        options = [
            self.describe_option(action, labels[self.get_position(action)])
            for action in sorted(legal_actions, key=self.get_position)
        ]
        prompt = self.texts.format_text("words_options", options=", ".join(options))
        return " ".join([*self.describe_stimulus(labels), prompt])

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        """Return sentences on the current decision. The default lists the `shown` entries."""
        return [
            f"{name}: {self._format_entry(self.observation[name])}."
            for name in self.task.example_observation.shown
        ]

    def describe_option(self, action: int, label: str) -> str:
        return label

    def describe_outcome(self, action: int, reward: float, labels: Sequence[str]) -> str:
        """Return the feedback and the change of the score in words. `action` can be `MISS`."""
        points = self.format_point_count(reward)
        if action == MISS:
            return self.texts.format_text("words_miss", points=points)
        label = labels[self.get_position(action)]
        return self.texts.format_text("words_outcome", label=label, points=points)

    def _format_entry(self, value: Any) -> str:
        values = value if isinstance(value, list) else [value]
        return "; ".join(map(self.texts.format_number, values))


def render_frame(area: Area) -> DisplayList:
    """Return the frame that marks `area` as selected, to be drawn behind its content."""
    thickness = min(0.012, 0.06 * area.width)
    return [
        Polygon(area.make_outline(thickness), FOREGROUND_COLOUR),
        Polygon(area.make_outline(), BACKGROUND_COLOUR),
    ]


def _simulate_miss_reward(task: Task) -> float:
    """Return the reward of a miss in the first decision of an episode."""
    world = task.draw(np.random.default_rng(EXAMPLE_SEED), 1)
    _, outcome = task.step(world, task.start(world), np.array([MISS]))
    return float(outcome.reward.item())
