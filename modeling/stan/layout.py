"""How the parameters and the components of a model map onto its Stan program.

A component reaches Stan in one of three ways: through its term's Stan function (recursive), by
interpolation in a table (tabulated), or as a precomputed column of data (regressor).
"""

from yoked.modeling.models.model import Model
from yoked.modeling.models.terms.base import UtilityComponent


def list_tabulated_components(model: Model) -> list[UtilityComponent]:
    return [component for component in model.components if component.term in model.grids]


def list_regressor_components(model: Model) -> list[UtilityComponent]:
    varying_terms = [*model.recursive_terms, *model.grids]
    return [component for component in model.components if component.term not in varying_terms]


def list_declared_names(model: Model) -> list[str]:
    """Return the parameters that the program declares by name. They come first in `theta`."""
    names = ["beta"]
    if "lapse" in model.parameters:
        names.append("lapse")
    for term_type in model.recursive_terms:
        names += [parameter.name for parameter in term_type.parameters(model.task)]
    for component in model.components:
        if component.weight and component.term in model.recursive_terms:
            names.append(component.weight.name)
    return names


def list_theta_names(model: Model) -> list[str | None]:
    """Return the parameter at each index of `theta`. None is the constant weight 1."""
    names: list[str | None] = [*list_declared_names(model)]
    for grid in model.grids.values():
        names += grid.names
    for component in list_tabulated_components(model):
        if component.weight:
            names.append(component.weight.name)
    for component in list_regressor_components(model):
        names.append(component.weight.name if component.weight else None)
    return names


def get_grid_input_names(number: int) -> tuple[str, str]:
    """Return the names of the nodes and the table of tabulated component `number`, from 1."""
    return f"grid_nodes_{number}", f"grid_table_{number}"
