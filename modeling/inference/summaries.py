"""The summaries that are stored with posterior draws, and their JSON keys.

The keys are part of the file format, and are also the column names of the CSV tables.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class ParameterSummary:
    """The marginal posterior of one parameter, with its 5% and 95% quantiles."""

    name: str
    median: float
    sd: float
    ess_bulk: float
    r_hat: float
    q05: float
    q95: float

    def to_json(self) -> dict[str, Any]:
        return {
            "parameter": self.name,
            "median": self.median,
            "sd": self.sd,
            "ess_bulk": self.ess_bulk,
            "r_hat": self.r_hat,
            "q05": self.q05,
            "q95": self.q95,
        }


def _read_summary_fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments of `ParameterSummary`."""
    statistics = {key: stored[key] for key in ("median", "sd", "ess_bulk", "r_hat", "q05", "q95")}
    return {"name": stored["parameter"], **statistics}


@dataclass(frozen=True)
class PlayerEstimate(ParameterSummary):
    """One parameter of one player."""

    is_identified: bool
    """Whether the posterior is markedly narrower than the prior."""

    @classmethod
    def from_summary(cls, summary: ParameterSummary, is_identified: bool) -> Self:
        return cls(**_read_summary_fields(summary.to_json()), is_identified=is_identified)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**_read_summary_fields(stored), is_identified=stored["identified"])

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "identified": self.is_identified}


@dataclass(frozen=True)
class PopulationEstimate(ParameterSummary):
    """One group-level quantity: a mean, a contrast, a slope or a standard deviation."""

    group: str
    condition: str
    positive_probability: float
    """The posterior probability that the quantity is above 0."""

    @classmethod
    def from_summary(
        cls, summary: ParameterSummary, group: str, condition: str, positive_probability: float
    ) -> Self:
        return cls(
            **_read_summary_fields(summary.to_json()),
            group=group,
            condition=condition,
            positive_probability=positive_probability,
        )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            **_read_summary_fields(stored),
            group=stored["group"],
            condition=stored["condition"],
            positive_probability=stored["p_positive"],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            **super().to_json(),
            "group": self.group,
            "condition": self.condition,
            "p_positive": self.positive_probability,
        }


@dataclass(frozen=True)
class Scores:
    """The predictive accuracy of one fit, over its free, answered decisions."""

    waic: float
    elpd_loo: float
    decision_count: int
    """The number of such decisions that were fitted."""
    mean_probability: float
    max_pareto_k: float
    high_pareto_k_count: int
    elpd_heldout: float
    """NaN if no decision was held out."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            waic=stored["waic"],
            elpd_loo=stored["elpd_loo"],
            decision_count=stored["decisions"],
            mean_probability=stored["mean_probability"],
            max_pareto_k=stored["max_pareto_k"],
            high_pareto_k_count=stored["high_pareto_k"],
            elpd_heldout=stored["elpd_heldout"],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "waic": self.waic,
            "elpd_loo": self.elpd_loo,
            "decisions": self.decision_count,
            "mean_probability": self.mean_probability,
            "max_pareto_k": self.max_pareto_k,
            "high_pareto_k": self.high_pareto_k_count,
            "elpd_heldout": self.elpd_heldout,
        }


@dataclass(frozen=True)
class Diagnostics:
    """The convergence of one fit. The counts are None if the player could not be fitted."""

    error_message: str
    """The failed diagnostics, or why there is no fit. Empty for a converged fit."""
    divergence_count: int | None = None
    attempt_count: int | None = None

    @property
    def is_converged(self) -> bool:
        return self.attempt_count is not None and not self.error_message

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["problem"], stored["divergences"], stored["attempts"])

    def to_json(self) -> dict[str, Any]:
        if self.attempt_count is None:
            return {"converged": False, "problem": self.error_message}
        return {
            "converged": self.is_converged,
            "divergences": self.divergence_count,
            "attempts": self.attempt_count,
            "problem": self.error_message,
        }


@dataclass(frozen=True)
class Population:
    """The group-level results of one hierarchical fit."""

    model: str
    parameters: Sequence[PopulationEstimate]
    is_converged: bool
    priors: Mapping[str, str]
    """The priors on the link scale, under keys such as `phi.sd`."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        parameters = [PopulationEstimate.from_json(row) for row in stored["parameters"]]
        return cls(stored["model"], parameters, stored["converged"], stored["priors"])

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "parameters": [estimate.to_json() for estimate in self.parameters],
            "converged": self.is_converged,
            "priors": self.priors,
        }
