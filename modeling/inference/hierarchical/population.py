"""The group-level quantities that a hierarchical fit reports."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from yoked.experiment.task import Floats
from yoked.modeling.inference.contrasts import (
    MAX_TESTED_GROUPS,
    Cell,
    format_cell_label,
    format_change_label,
    list_interactions,
)
from yoked.modeling.inference.hierarchical.design import Design
from yoked.modeling.inference.sampling import Posterior
from yoked.modeling.inference.scoring import summarize_parameters
from yoked.modeling.inference.summaries import PopulationEstimate
from yoked.modeling.models.model import Model

_SD_SUFFIXES = {"players": "sd", "individuals": "sd_individuals"}


class _Quantity(NamedTuple):
    name: str
    group: str
    condition: str
    draws: Floats
    """Shape (chain_count, draw_count)."""


def summarize_population(
    model: Model, design: Design, effects: Floats, population_sds: Floats
) -> tuple[list[PopulationEstimate], Floats]:
    """Derive the means, contrasts, slopes and SDs of each parameter.

    Parameters
    ----------
    effects : ndarray, shape (chain_count, draw_count, parameter_count, effect_count)
    population_sds : ndarray, shape (chain_count, draw_count, parameter_count, level_count)

    Returns
    -------
    estimates : list of PopulationEstimate
    draws : ndarray, shape (chain_count, draw_count, len(estimates))
    """
    quantities = list(_iterate_quantities(model, design, effects, population_sds))
    draws = np.stack([quantity.draws for quantity in quantities], axis=2)
    posterior = Posterior.from_draws(draws, divergence_count=0, attempt_count=1)
    summaries = summarize_parameters([quantity.name for quantity in quantities], posterior)
    estimates = [
        PopulationEstimate.from_summary(
            summary, quantity.group, quantity.condition, float((quantity.draws > 0).mean())
        )
        for summary, quantity in zip(summaries, quantities, strict=True)
    ]
    return estimates, draws


def _iterate_quantities(
    model: Model, design: Design, effects: Floats, population_sds: Floats
) -> Iterator[_Quantity]:
    """Yield means and contrasts on the natural scale, and slopes and SDs on the link scale."""
    for parameter_index, parameter in enumerate(model.fitted_parameters):
        parameter_effects = effects[:, :, parameter_index]
        cell_draws = {
            cell: parameter.from_link(parameter_effects[..., cell_index])
            for cell_index, cell in enumerate(design.cells)
        }
        for (group, condition), draws in cell_draws.items():
            yield _Quantity(parameter.name, group, condition, draws)
        if len(cell_draws) <= MAX_TESTED_GROUPS:
            yield from _iterate_contrasts(parameter.name, cell_draws)
        for effect_index, covariate in enumerate(design.covariates, len(design.cells)):
            name = f"{parameter.name}_slope_{covariate}"
            yield _Quantity(name, "all", "", parameter_effects[..., effect_index])
        for level_index, (group, unit_type) in enumerate(design.levels):
            name = f"{parameter.name}_{_SD_SUFFIXES[unit_type]}"
            yield _Quantity(name, group, "", population_sds[:, :, parameter_index, level_index])


def _iterate_contrasts(parameter_name: str, cell_draws: dict[Cell, Floats]) -> Iterator[_Quantity]:
    cells = list(cell_draws)
    for groups, conditions in list_interactions(cells):
        first_change, second_change = (
            cell_draws[group, conditions[0]] - cell_draws[group, conditions[1]] for group in groups
        )
        label = " minus ".join(format_change_label(group, conditions) for group in groups)
        yield _Quantity(f"{parameter_name}_interaction", label, "", first_change - second_change)
    for first_cell, second_cell in combinations(cells, 2):
        label = f"{format_cell_label(*first_cell)} minus {format_cell_label(*second_cell)}"
        difference = cell_draws[first_cell] - cell_draws[second_cell]
        yield _Quantity(f"{parameter_name}_difference", label, "", difference)
