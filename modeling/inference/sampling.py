"""The settings of a sampler, and the posterior draws that it returns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field
lazy from arviz_stats.base import array_stats

from yoked.core.settings import Settings
from yoked.experiment.task import Floats

MAX_R_HAT = 1.02
MIN_ESS = 400


class SamplerSettings(Settings):
    chains: int = Field(default=2, ge=2, le=16)
    """Markov chains per fit."""
    warmup: int = Field(default=200, ge=20, le=100_000)
    """Warm-up iterations per chain."""
    draws: int = Field(default=1000, ge=10, le=100_000)
    """Retained draws per chain."""
    retries: int = Field(default=3, ge=0, le=3)
    """How often a fit that fails its diagnostics is repeated at more conservative settings."""
    holdout: float = Field(default=0.0, ge=0, le=0.9)
    """Final fraction of each player's decisions that is left out of the fit, and then predicted."""


@dataclass(frozen=True)
class Posterior:
    """Posterior draws with their convergence diagnostics."""

    draws: Floats
    """Shape (chain_count, draw_count, parameter_count)."""
    ess_bulk: Floats
    r_hat: Floats
    divergence_count: int
    attempt_count: int

    @classmethod
    def from_draws(cls, draws: Floats, divergence_count: int, attempt_count: int) -> Self:
        """Compute the bulk effective sample size and R-hat of each parameter."""
        with np.errstate(all="ignore"):
            ess_bulk = array_stats.ess(draws, chain_axis=0, draw_axis=1)
            r_hat = array_stats.rhat(draws, chain_axis=0, draw_axis=1)
        return cls(draws, ess_bulk, r_hat, divergence_count, attempt_count)

    def select_parameters(self, parameters: slice) -> Self:
        return replace(
            self,
            draws=self.draws[:, :, parameters],
            ess_bulk=self.ess_bulk[parameters],
            r_hat=self.r_hat[parameters],
        )

    @property
    def error_message(self) -> str:
        """The diagnostics that failed; empty if the chains converged."""
        failures = self.list_mixing_failures()
        if self.divergence_count:
            failures.append(f"{self.divergence_count} divergences")
        return ", ".join(failures)

    def list_mixing_failures(self) -> list[str]:
        """Describe the worst R-hat and ESS, if they are out of range or NaN."""
        failures = []
        if not self.r_hat.max() <= MAX_R_HAT:
            failures.append(f"R-hat {self.r_hat.max():.3f}")
        if not self.ess_bulk.min() >= MIN_ESS:
            failures.append(f"ESS {self.ess_bulk.min():.0f}")
        return failures
