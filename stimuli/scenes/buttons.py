"""The base class of scenes with a stimulus above a row of labelled buttons."""

from abc import abstractmethod
from collections.abc import Sequence

from yoked.experiment.task import Task
from yoked.stimuli.colours import FOREGROUND_COLOUR, MUTED_COLOUR, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon
from yoked.stimuli.scenes.base import Scene
from yoked.stimuli.scenes.labels import fit_text
from yoked.stimuli.shapes import Area, compute_row_centers


class ButtonScene[TaskType: Task](Scene[TaskType]):
    """A stimulus, and below it a button and the name of its key for each legal action."""

    @abstractmethod
    def render_stimulus(self) -> DisplayList:
        """Return the current decision without its buttons, between y = -0.25 and y = 0.38."""

    @abstractmethod
    def format_button_label(self, action: int) -> str:
        """Return the text on the button of `action` in the current decision."""

    def compute_areas(self) -> list[Area]:
        spacing = min(0.5, 1.2 / len(self.keys))
        centers = compute_row_centers(len(self.keys), spacing)
        return [Area(x, -0.32, 0.88 * spacing, 0.1) for x in centers]

    def render_choice(self, legal_actions: Sequence[int]) -> DisplayList:
        buttons = [drawable for action in legal_actions for drawable in self.render_button(action)]
        return [*self.render_stimulus(), *buttons]

    def render_selection(self, action: int) -> DisplayList:
        return [*self.render_stimulus(), *self.render_selected_button(action)]

    def render_outcome(self, action: int, reward: float) -> DisplayList | None:
        """Return `reward` in place of the stimulus."""
        return [self.render_points(reward, 0, 0.06, 0.1), *self.render_selected_button(action)]

    def describe_option(self, action: int, label: str) -> str:
        return f"{label} = {self.format_button_label(action)}"

    def render_button(self, action: int) -> DisplayList:
        area = self.get_area(action)
        key = self.keys[self.get_position(action)]
        return [
            Polygon(area.make_outline(), PANEL_COLOUR),
            fit_text(self.format_button_label(action), area.x, area.y, 0.033, area.width),
            fit_text(key, area.x, -0.42, 0.04, area.width, MUTED_COLOUR),
        ]

    def render_selected_button(self, action: int) -> DisplayList:
        highlight = Polygon(self.get_area(action).make_outline(0.007), FOREGROUND_COLOUR)
        return [highlight, *self.render_button(action)]
