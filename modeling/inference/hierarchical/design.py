"""The design of a hierarchical fit: cells, covariates, and players nested in individuals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.data.schema import UNIT_COLUMNS
from yoked.experiment.task import Floats, Ints
from yoked.modeling.inference.contrasts import Cell
from yoked.modeling.models.choices import PlayerKey

type Covariates = Mapping[str, Mapping[PlayerKey, float]]
"""The value of each covariate for each player."""


class Level(NamedTuple):
    """A set of units that has a standard deviation for each parameter."""

    group: str
    unit_type: Literal["players", "individuals"]


@dataclass(frozen=True)
class Design:
    players: Sequence[PlayerKey]
    covariates: Covariates

    @cached_property
    def cells(self) -> list[Cell]:
        """The combinations of group and condition, each of which has separate means."""
        return list(dict.fromkeys((player.group, player.condition) for player in self.players))

    @cached_property
    def matrix(self) -> Floats:
        """One indicator per cell, then the z-scored covariates: (effect_count, player_count)."""
        indicators = [
            [(player.group, player.condition) == cell for player in self.players]
            for cell in self.cells
        ]
        matrix = np.array(indicators, float)
        for name, values_by_player in self.covariates.items():
            values = np.array([values_by_player[player] for player in self.players])
            z_scores = (values - values.mean()) / (values.std() or 1)
            matrix = np.vstack([matrix, z_scores])
            if np.linalg.matrix_rank(matrix) < len(matrix):
                raise YokedError(
                    f"the covariate {name!r} adds nothing to the groups, the conditions and the "
                    "other covariates, so its effect cannot be estimated"
                )
        return matrix

    @cached_property
    def individuals(self) -> list[tuple[str, str]]:
        """The group and id of each individual, in the groups where one has several players."""
        player_counts = Counter((player.group, player.individual) for player in self.players)
        nested_groups = {group for (group, _), count in player_counts.items() if count > 1}
        return [
            (group, individual) for group, individual in player_counts if group in nested_groups
        ]

    @cached_property
    def individual_indices(self) -> Ints:
        """Each player's index in `individuals`, or -1."""
        indices = {individual: index for index, individual in enumerate(self.individuals)}
        return np.array(
            [indices.get((player.group, player.individual), -1) for player in self.players]
        )

    @cached_property
    def levels(self) -> list[Level]:
        """The players of each group, then the individuals of each group that has any."""
        player_levels = [Level(player.group, "players") for player in self.players]
        individual_levels = [Level(group, "individuals") for group, _ in self.individuals]
        return list(dict.fromkeys(player_levels + individual_levels))

    @cached_property
    def player_level_indices(self) -> Ints:
        """Each player's index in `levels`."""
        return np.array(
            [self.levels.index(Level(player.group, "players")) for player in self.players]
        )

    @cached_property
    def individual_level_indices(self) -> Ints:
        """Each individual's index in `levels`."""
        indices = [self.levels.index(Level(group, "individuals")) for group, _ in self.individuals]
        return np.array(indices, int)


def read_covariates(records: pd.DataFrame, names: Sequence[str]) -> Covariates:
    """Read the columns `names`, each of which must hold one number per player and condition."""
    covariates = {}
    for name in names:
        if name not in records:
            raise make_unknown_name_error("covariate", name, records.columns)
        if not pd.api.types.is_numeric_dtype(records[name]):
            raise YokedError(f"the covariate {name!r} must hold numbers, not text")
        records_by_player = records.groupby(UNIT_COLUMNS, sort=False)
        first_rows = records_by_player[["individual", name]].first().reset_index()
        is_invalid = records_by_player[name].nunique().to_numpy() != 1
        if is_invalid.any():
            raise YokedError(
                f"the covariate {name!r} must have exactly one value per player, but has none or "
                f"several for {format_list(first_rows['player'][is_invalid], 5)}"
            )
        covariates[name] = {
            PlayerKey.from_row(row): float(row[name]) for _, row in first_rows.iterrows()
        }
    return covariates
