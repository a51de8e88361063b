"""Generating the Stan program of a model.

Regressors, priors, fixed values and legal actions are data, so one program serves every model with
the same recursive terms, on any task: the 21 bandit models need four.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import jinja2

from yoked.modeling.models.choices import Choices
from yoked.modeling.models.model import Model
from yoked.modeling.models.priors import FAMILIES
from yoked.modeling.models.terms.base import Term
from yoked.modeling.stan.annotation import format_header
from yoked.modeling.stan.data import compute_choice_rule_inputs, compute_term_inputs
from yoked.modeling.stan.layout import (
    get_grid_input_names,
    list_declared_names,
    list_tabulated_components,
    list_theta_names,
)

_TOKEN_PATTERN = re.compile(
    r'(?P<string>"[^"\n]*")|(?P<separator>(?://[^\n]*|/\*.*?\*/|\s)+)', re.DOTALL
)


def generate_program(model: Model, example_choices: Choices, template_name: str) -> str:
    """Return the source of the Stan program that fits `model`.

    Parameters
    ----------
    example_choices
        Any choices on the model's task. They determine only the types of the inputs.
    template_name
        `single` or `hierarchical`.
    """
    theta_indices = {name: index for index, name in enumerate(list_theta_names(model), 1)}
    term_functions = [term_type.stan_functions for term_type in model.recursive_terms]
    recursive_calls = [
        _format_recursive_call(term_type, model) for term_type in model.recursive_terms
    ]
    if recursive_calls:
        term_functions.append(_read_source("scored.stan"))
    if model.grids:
        term_functions.append(_read_source("tabulated.stan"))
    template = _get_template_environment().get_template(f"{template_name}.stan.jinja")
    return template.render(
        term_functions=dict.fromkeys(term_functions),
        term_calls=recursive_calls + _format_tabulated_calls(model, theta_indices),
        input_types=_get_input_types(model, example_choices),
        theta_indices={name: theta_indices[name] for name in list_declared_names(model)},
        has_grid=bool(model.grids),
        prior_families=FAMILIES,
    )


def format_annotated_program(model: Model, example_choices: Choices, template_name: str) -> str:
    """Return the program under a comment with the model's equations, priors and fixed values."""
    return f"{format_header(model)}\n{generate_program(model, example_choices, template_name)}"


def strip_comments(program: str) -> str:
    """Return Stan source with each run of comments and whitespace replaced by one space."""
    return _TOKEN_PATTERN.sub(lambda match: match["string"] or " ", program).strip()


def _format_recursive_call(term_type: type[Term], model: Model) -> str:
    """Return the term's Stan expression, restricted to the scored decisions."""
    # A feature or parameter that the model does not use becomes 0.
    expressions = defaultdict(lambda: "0")
    for parameter in term_type.parameters(model.task):
        expressions[parameter.name] = parameter.name
    for component_type, feature_name, weight in model.components:
        if component_type is term_type:
            expressions[feature_name] = f"beta * {weight.name}" if weight else "beta"
    return f"select_scored(scored_index, {term_type.stan_call.format_map(expressions)})"


def _format_tabulated_calls(model: Model, theta_indices: dict[str | None, int]) -> list[str]:
    """Refer to parameters by their indices in `theta`, so that names never cause a new program."""
    calls = []
    for number, (term_type, _, weight) in enumerate(list_tabulated_components(model), 1):
        parameter_names = model.grids[term_type].names
        point = f"theta[{theta_indices[parameter_names[0]]}:{theta_indices[parameter_names[-1]]}]"
        coefficient = f"beta * theta[{theta_indices[weight.name]}]" if weight else "beta"
        nodes_name, table_name = get_grid_input_names(number)
        calls.append(f"interpolate_table({coefficient}, {point}, {nodes_name}, {table_name})")
    return calls


def _get_input_types(model: Model, choices: Choices) -> dict[str, str]:
    """Return the element type, `real` or `int`, of each one-dimensional input."""
    input_types = {
        name: "real" if array.dtype.kind == "f" else "int"
        for name, array in compute_term_inputs(model, choices).items()
    }
    for number, _ in enumerate(list_tabulated_components(model), 1):
        input_types |= dict.fromkeys(get_grid_input_names(number), "real")
    return input_types | dict.fromkeys(compute_choice_rule_inputs(model, choices), "real")


@cache
def _get_template_environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(_read_source),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )


def _read_source(file_name: str) -> str:
    return Path(__file__).with_name(file_name).read_text()
