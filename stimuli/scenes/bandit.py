"""The scene of the finite-horizon bandit: slot machines and the number of remaining trials."""

from collections.abc import Sequence

from yoked.experiment.tasks.bandit import Bandit
from yoked.stimuli.colours import MUTED_COLOUR
from yoked.stimuli.display import DisplayList, Text
from yoked.stimuli.scenes.arms import ArmsScene


class BanditScene(ArmsScene[Bandit]):
    def render_choice(self, legal_actions: Sequence[int]) -> DisplayList:
        counter = Text(self._format_counter(), 0, -0.4, 0.035, MUTED_COLOUR)
        return [*super().render_choice(legal_actions), counter]

    def describe_stimulus(self, labels: Sequence[str]) -> list[str]:
        return [f"{self._format_counter()}.", *super().describe_stimulus(labels)]

    def _format_counter(self) -> str:
        remaining_count = self.task.horizon - self.observation["trial"]
        return self.texts.format_text("trials_left", count=remaining_count)
