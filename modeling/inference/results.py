"""Reading a directory of fits: one file per player and model, and an index with the records."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.core.files import PathLike
from yoked.data.blinding import Unit, rename_conditions
from yoked.data.schema import UNIT_COLUMNS
from yoked.data.storage import tables
from yoked.data.units import select_units
from yoked.experiment.completion import find_unfinished_sessions
from yoked.experiment.task import Arrays, Bools, Floats, Task
from yoked.modeling.inference.arviz_export import make_player_tree, make_population_tree
from yoked.modeling.inference.batches import Batch, Entry
from yoked.modeling.inference.fit_files import get_fit_path, read_fit_arrays, read_fit_metadata
from yoked.modeling.inference.summaries import Diagnostics, PlayerEstimate, Population, Scores
from yoked.modeling.models.choices import PlayerKey, split_choices_by_player
from yoked.modeling.models.model import Model
from yoked.modeling.models.registry import build_model

INDEX_FILE_NAME = "fitted-records.parquet"
FIT_TABLE_NAMES = ("parameters", "scores", "population")
_SUMMARY_COLUMNS = ["parameter", "median", "sd", "ess_bulk", "r_hat", "q05", "q95"]
_SCORE_COLUMNS = [
    "waic",
    "elpd_loo",
    "converged",
    "decisions",
    "mean_probability",
    "max_pareto_k",
    "high_pareto_k",
    "elpd_heldout",
    "divergences",
    "attempts",
    "problem",
]


@dataclass(frozen=True)
class Fit:
    """One player's saved fit of one model. Its arrays are read on demand.

    If the player could not be fitted, `path` and `scores` are None, and `settings` and
    `parameters` are empty.
    """

    player_key: PlayerKey
    model: str
    path: Path | None
    settings: Mapping[str, str | float]
    """The prior of each fitted parameter, and the value of each fixed one."""
    parameters: Sequence[PlayerEstimate]
    scores: Scores | None
    diagnostics: Diagnostics
    is_unfinished: bool
    """Whether the player's session stopped early."""
    is_entry_free: Bools | None = field(default=None, compare=False)
    """Set only for a file of release 0.1.0 whose pointwise scores include forced decisions:
    whether each answered decision is free."""

    @property
    def is_converged(self) -> bool:
        return self.diagnostics.is_converged

    @property
    def parameter_names(self) -> list[str]:
        return [estimate.name for estimate in self.parameters]

    @property
    def draws(self) -> Floats:
        """Shape (chain_count, draw_count, parameter_count), in the order of `parameter_names`."""
        return self.read_arrays("draws")["draws"].astype(float)

    def read_arrays(self, *names: str) -> Arrays:
        """Read `draws`, or pointwise scores such as `elpd_loo`, by name."""
        if self.path is None:
            raise YokedError(
                f"player {self.player_key.player!r} has no fit of {self.model}: "
                f"{self.diagnostics.error_message}"
            )
        arrays = read_fit_arrays(self.path, list(names))
        if self.is_entry_free is None:
            return arrays
        assert self.scores
        is_fitted_free, is_heldout_free = np.split(self.is_entry_free, [self.scores.decision_count])
        for name in arrays.keys() - {"draws"}:
            is_free = is_heldout_free if name == "elpd_heldout" else is_fitted_free
            arrays[name] = arrays[name][is_free]
        return arrays

    def rebuild_model(self, task: Task) -> Model:
        """Return the model with the priors and fixed values that it was fitted with."""
        return build_model(self.model, task).with_overrides(self.settings)


class Fits:
    """The result of `fit`. Its tables are those that `directory` holds as CSV files."""

    def __init__(self, directory: PathLike) -> None:
        self.directory = Path(directory)
        index_path = self.directory / INDEX_FILE_NAME
        if not index_path.is_file():
            raise YokedError(
                f"{directory} holds no finished fits; give the --out directory of `yoked fit`"
            )
        self.records = tables.read_table(index_path, "fits")
        metadata = tables.read_metadata(index_path)
        # An index of format 1 is a single batch.
        self.batches = [Batch.from_json(stored) for stored in metadata.get("batches", [metadata])]

    @cached_property
    def fits_by_batch(self) -> list[list[Fit]]:
        return [[self._open_entry(entry) for entry in batch.entries] for batch in self.batches]

    @cached_property
    def fits(self) -> list[Fit]:
        return [fit for batch_fits in self.fits_by_batch for fit in batch_fits]

    @cached_property
    def populations(self) -> dict[Path, Population]:
        """The group-level results of each hierarchical fit, by the path of its draws."""
        keys = [key for batch in self.batches for key in batch.population_keys]
        paths = [get_fit_path(self.directory, key) for key in keys]
        return {path: Population.from_json(read_fit_metadata(path)) for path in paths}

    @property
    def parameters(self) -> pd.DataFrame:
        return make_parameter_table(self.fits)

    @property
    def scores(self) -> pd.DataFrame:
        return make_score_table(self.fits)

    @property
    def population(self) -> pd.DataFrame:
        """The group-level results of a hierarchical fit; empty for any other."""
        return make_population_table(self.populations.values())

    def select_latest(self) -> Fits:
        """Return only the fits of the latest call, and their records."""
        latest = Fits(self.directory)
        latest.batches = latest.batches[-1:]
        units = {entry.player_key.unit for entry in latest.batches[0].entries}
        latest.records = select_units(latest.records, units).reset_index(drop=True)
        return latest

    def rename_conditions(self, new_conditions: Mapping[Unit, str]) -> Fits:
        """Return these fits with the conditions of some units replaced. No file changes."""
        renamed = Fits(self.directory)
        renamed.records = rename_conditions(self.records, new_conditions)
        renamed.batches = [batch.rename_conditions(new_conditions) for batch in self.batches]
        if self.batches[0].provenance.is_hierarchical and renamed.batches != self.batches:
            raise YokedError(
                f"{self.directory} holds a hierarchical fit whose means belong to visits, which "
                "cannot be renamed to conditions; repeat `yoked fit` with `participants`",
                parameter="participants",
            )
        return renamed

    def select_records(self, player_key: PlayerKey) -> pd.DataFrame:
        return self.records.take(self._row_indices[player_key.unit])

    def get_fit(self, player: str, model: str | None = None, **labels: str) -> Fit:
        """Return the only fit of `player`. `model`, `group` and `condition` narrow the search."""
        requested_labels = {"player": player, **labels}.items()
        matches = [
            fit
            for fit in self.fits
            if model in (None, fit.model)
            and requested_labels <= fit.player_key.to_columns().items()
        ]
        if len(matches) != 1:
            candidates = format_list(
                f"{fit.player_key.group}/{fit.player_key.player} {fit.model}"
                for fit in matches or self.fits
            )
            raise YokedError(
                f"{len(matches)} fits in {self.directory} match {player!r}; see: {candidates}"
            )
        return matches[0]

    def to_arviz(self, player: str | None = None, model: str | None = None, **labels: str) -> Any:
        """Return a player's draws and pointwise log-likelihood as a DataTree for ArviZ.

        Parameters
        ----------
        player
            If None, return the population's draws from a hierarchical fit.
        model, **labels
            The model, `group` and `condition`, if several fits match without them.
        """
        if player is not None:
            fit = self.get_fit(player, model, **labels)
            draws = fit.draws
            records = self.select_records(fit.player_key)
            fitted_count = len(fit.read_arrays("lppd")["lppd"])
            return make_player_tree(draws, records, fit.rebuild_model, fitted_count)
        paths = [
            path
            for path, population in self.populations.items()
            if model in (None, population.model)
        ]
        if len(paths) != 1:
            raise YokedError(
                f"name a player, or one hierarchically fitted model in {self.directory}"
            )
        (path,) = paths
        draws = read_fit_arrays(path, ["draws"])["draws"]
        return make_population_tree(draws, self.populations[path])

    @cached_property
    def _row_indices(self) -> dict[Any, Any]:
        return self.records.groupby(UNIT_COLUMNS).indices

    @cached_property
    def _unfinished_units(self) -> set[tuple[str, ...]]:
        try:
            sessions = find_unfinished_sessions(self.records)
        except YokedError:
            # The tables of a plugin's task can be read without the plugin.
            return set()
        unfinished_sessions = sessions.loc[sessions["unfinished"], UNIT_COLUMNS]
        return set(unfinished_sessions.itertuples(index=False, name=None))

    def _open_entry(self, entry: Entry) -> Fit:
        is_unfinished = entry.player_key.unit in self._unfinished_units
        if not entry.key:
            return Fit(
                entry.player_key,
                entry.model,
                path=None,
                settings={},
                parameters=[],
                scores=None,
                diagnostics=Diagnostics(entry.error_message),
                is_unfinished=is_unfinished,
            )
        path = get_fit_path(self.directory, entry.key)
        if not path.exists():
            raise YokedError(f"{path} is missing; repeat `yoked fit` to make it again")
        stored = read_fit_metadata(path)
        is_entry_free = None
        if not stored.get("excludes_forced"):
            is_entry_free = _find_free_answers(self.select_records(entry.player_key))
        return Fit(
            entry.player_key,
            entry.model,
            path=path,
            settings=stored["settings"],
            parameters=[PlayerEstimate.from_json(row) for row in stored["parameters"]],
            scores=Scores.from_json(stored["scores"]),
            diagnostics=Diagnostics.from_json(stored["scores"]),
            is_unfinished=is_unfinished,
            is_entry_free=is_entry_free,
        )


def _find_free_answers(records: pd.DataFrame) -> Bools | None:
    """Return whether each answered decision of one player is free, or None if all are."""
    try:
        ((_, choices),) = split_choices_by_player(records)
    except YokedError:
        # The tables of a plugin's task can be read without the plugin.
        return None
    return None if choices.is_answer_scored.all() else choices.is_answer_scored


type FitsLike = PathLike | Fits | Iterable[PathLike | Fits]


def open_fits(fits: FitsLike) -> list[Fits]:
    """Open each directory in `fits`. A `Fits` object passes through unchanged."""
    sources = [fits] if isinstance(fits, str | os.PathLike | Fits) else fits
    return [source if isinstance(source, Fits) else Fits(source) for source in sources]


def list_distinct_fits(sources: list[Fits]) -> list[Fit]:
    """Return each player's fit of each model once. `sources` must not hold different ones."""
    fits: dict[tuple[PlayerKey, str], Fit] = {}
    for source in sources:
        for fit in source.fits:
            first_fit = fits.setdefault((fit.player_key, fit.model), fit)
            if first_fit.path and fit.path and first_fit.path.name != fit.path.name:
                raise YokedError(
                    f"{first_fit.path.parents[1]} and {fit.path.parents[1]} hold different fits "
                    f"of {fit.model} to player {fit.player_key.player!r}; compare them separately"
                )
    return list(fits.values())


def make_parameter_table(fits: Iterable[Fit]) -> pd.DataFrame:
    """Return the table of `parameters.csv`: one row per fit and parameter."""
    rows = [
        {**_get_labels(fit), **estimate.to_json(), "converged": fit.is_converged}
        for fit in fits
        for estimate in fit.parameters
    ]
    return _make_player_table(rows, [*_SUMMARY_COLUMNS, "identified", "converged"])


def make_score_table(fits: Iterable[Fit]) -> pd.DataFrame:
    """Return the table of `scores.csv`: one row per fit."""
    rows = []
    for fit in fits:
        scores = fit.scores.to_json() if fit.scores else {}
        rows.append(_get_labels(fit) | scores | fit.diagnostics.to_json())
    return _make_player_table(rows, _SCORE_COLUMNS)


def make_population_table(populations: Iterable[Population]) -> pd.DataFrame:
    """Return the table of `population.csv`: one row per group-level quantity."""
    rows = [
        {**estimate.to_json(), "model": population.model, "converged": population.is_converged}
        for population in populations
        for estimate in population.parameters
    ]
    columns = ["group", "model", *_SUMMARY_COLUMNS, "p_positive", "converged", "condition"]
    return pd.DataFrame(rows, columns=columns)


def _get_labels(fit: Fit) -> dict[str, Any]:
    return {**fit.player_key.to_columns(), "model": fit.model, "unfinished": fit.is_unfinished}


def _make_player_table(rows: list[dict[str, Any]], value_columns: list[str]) -> pd.DataFrame:
    columns = ["player", "group", "model", *value_columns, "condition", "individual", "unfinished"]
    return pd.DataFrame(rows, columns=columns)
