"""The index of a directory of fits: one batch of entries for each call of `fit`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from yoked.data.blinding import Unit
from yoked.modeling.inference.sampling import SamplerSettings
from yoked.modeling.models.choices import PlayerKey


class Entry(NamedTuple):
    """One player's fit of one model."""

    player_key: PlayerKey
    model: str
    key: str
    """The cache key, which names the file of draws. Empty if the fit could not be made."""
    error_message: str = ""
    """Why the fit could not be made."""

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        labels, model, key, error_message = stored
        return cls(PlayerKey(*labels), model, key, error_message)

    def to_json(self) -> list[Any]:
        return [self.player_key.to_json(), self.model, self.key, self.error_message]


@dataclass(frozen=True)
class Provenance:
    """The options and software versions of one call of `fit`."""

    priors: str
    """The name of the set of priors: `default` or `paper`."""
    settings: Mapping[str, str]
    seed: int
    sampler: SamplerSettings
    is_hierarchical: bool
    yoked_version: str
    cmdstanpy_version: str
    cmdstan_version: str
    """Empty in an index of format 1, which does not store it."""

    @property
    def holdout(self) -> float:
        return self.sampler.holdout

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            priors=stored["priors"],
            settings=stored["settings"],
            seed=stored["seed"],
            sampler=SamplerSettings.parse(stored["sampler"]),
            is_hierarchical=stored["hierarchical"],
            yoked_version=stored["yoked_version"],
            cmdstanpy_version=stored["cmdstanpy"],
            cmdstan_version=stored.get("cmdstan", ""),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "priors": self.priors,
            "settings": self.settings,
            "seed": self.seed,
            "sampler": self.sampler.model_dump(),
            "holdout": self.holdout,
            "hierarchical": self.is_hierarchical,
            "yoked_version": self.yoked_version,
            "cmdstanpy": self.cmdstanpy_version,
            "cmdstan": self.cmdstan_version,
        }


@dataclass(frozen=True)
class Batch:
    """The fits that one call of `fit` added to a directory."""

    provenance: Provenance
    entries: list[Entry]
    population_keys: list[str]
    """The cache keys of its hierarchical fits, one for each model."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        entries = [Entry.from_json(entry) for entry in stored["entries"]]
        return cls(Provenance.from_json(stored), entries, stored["populations"])

    def rename_conditions(self, new_conditions: Mapping[Unit, str]) -> Self:
        entries = []
        for entry in self.entries:
            condition = new_conditions.get(entry.player_key.unit, entry.player_key.condition)
            entries.append(
                entry._replace(player_key=entry.player_key._replace(condition=condition))
            )
        return replace(self, entries=entries)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.provenance.to_json(),
            "entries": [entry.to_json() for entry in self.entries],
            "populations": self.population_keys,
        }
