"""A job: one model and one player. It is the unit of fitting that is cached."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from yoked.experiment.randomness import derive_seed
from yoked.modeling.inference.fit_files import write_fit_file
from yoked.modeling.inference.sampling import Posterior, SamplerSettings
from yoked.modeling.inference.scoring import (
    compute_pointwise_scores,
    is_identified,
    summarize_parameters,
)
from yoked.modeling.inference.summaries import Diagnostics, PlayerEstimate
from yoked.modeling.models.choices import Choices, PlayerKey
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model


@dataclass(frozen=True)
class Job:
    player_key: PlayerKey
    choices: Choices
    model: Model
    sampler: SamplerSettings
    seed: int
    """The seed of the whole call of `fit`."""

    def __str__(self) -> str:
        return f"{self.model.name} for {self.player_key.player}"

    @cached_property
    def fitted_choices(self) -> Choices:
        """The choices before the held-out ones, which are a share of those not forced."""
        free_indices = np.flatnonzero(~self.choices.is_forced)
        fitted_count = round(len(free_indices) * (1 - self.sampler.holdout))
        if fitted_count == len(free_indices):
            return self.choices
        return self.choices.select(slice(free_indices[fitted_count]))

    @property
    def player_seed(self) -> int:
        """The seed of this job, which does not depend on the other players and models."""
        labels = (self.player_key.player, self.player_key.group, self.player_key.condition)
        return derive_seed(self.seed, labels, self.model.name)

    @property
    def skip_reason(self) -> str:
        """Why this player cannot be fitted; empty if the player can."""
        choices = self.fitted_choices
        if not len(choices.answered_indices):
            return "no answered decision"
        if not len(choices.scored_indices):
            return "answered only forced decisions, which have no likelihood"
        if len(np.unique(choices.action[choices.scored_indices])) == 1:
            return "chose the same action throughout, which cannot distinguish between models"
        return ""

    def save_fit(self, path: Path, posterior: Posterior, error_message: str) -> None:
        """Score `posterior`, and write its draws, scores and summaries to `path`.

        Parameters
        ----------
        error_message
            The diagnostics that failed; empty if the fit converged.
        """
        evaluator = LikelihoodEvaluator(self.model, self.choices)
        fitted_count = len(self.fitted_choices.scored_indices)
        pointwise_scores = compute_pointwise_scores(evaluator, posterior.draws, fitted_count)
        parameters = self.model.fitted_parameters
        summaries = summarize_parameters([parameter.name for parameter in parameters], posterior)
        estimates = [
            PlayerEstimate.from_summary(summary, is_identified(parameter, summary.sd))
            for parameter, summary in zip(parameters, summaries, strict=True)
        ]
        diagnostics = Diagnostics(
            error_message, posterior.divergence_count, posterior.attempt_count
        )
        metadata = {
            "model": self.model.name,
            "settings": self.model.settings,
            "excludes_forced": True,
            "parameters": [estimate.to_json() for estimate in estimates],
            "scores": pointwise_scores.compute_totals().to_json() | diagnostics.to_json(),
        }
        arrays = {"draws": posterior.draws.astype(np.float32), **pointwise_scores.to_arrays()}
        write_fit_file(path, arrays, metadata)
