"""The comment above a printed Stan program: the model's equations and what it passes as data."""

import inspect
from importlib.metadata import version

from yoked.modeling.models.model import Model
from yoked.modeling.models.terms.base import Term
from yoked.modeling.stan.layout import (
    get_grid_input_names,
    list_regressor_components,
    list_tabulated_components,
    list_theta_names,
)


def format_header(model: Model) -> str:
    """Return Stan comment lines that describe `model`."""
    title = f"{model.name} on the task {model.task.name}, as yoked {version('yoked')} fits it."
    sections = [[title], _describe_choice_rule(model)]
    sections += [_describe_term(term_type, model) for term_type in model.terms]
    sections.append(_describe_data(model))
    text = "\n\n".join("\n".join(lines) for lines in sections)
    return "".join(f"// {line}".rstrip() + "\n" for line in text.splitlines())


def _describe_choice_rule(model: Model) -> list[str]:
    utility = " + ".join(
        f"{weight.name} * {feature_name}(a)" if weight else f"{feature_name}(a)"
        for _, feature_name, weight in model.components
    )
    probability = "exp(beta * U(a)) / sum over b of exp(beta * U(b))"
    if "lapse" in model.parameters:
        probability = f"(1 - lapse) * {probability}\n         + lapse / number of legal actions"
    return [
        "Choice rule, over the legal actions a and b:",
        f"  P(a) = {probability}",
        f"  U(a) = {utility}",
        "A miss has no likelihood. A forced decision has none either, but updates the terms.",
        "Every term restarts with each episode.",
    ]


def _describe_term(term_type: type[Term], model: Model) -> list[str]:
    """Return a heading, then the docstrings of `term_type` and its concrete base classes."""
    if term_type in model.recursive_terms:
        method = "computed by a function below"
    elif term_type in model.grids:
        method = "precomputed on a grid of its parameters, and interpolated"
    else:
        method = "precomputed as regressors"
    feature_names = [
        component.feature for component in model.components if component.term is term_type
    ]
    lines = [f"{', '.join(feature_names)} ({method}):"]
    for base_type in reversed(term_type.__mro__):
        if issubclass(base_type, Term) and not inspect.isabstract(base_type):
            docstring = inspect.cleandoc(base_type.__doc__ or "")
            lines += [f"  {line}" for line in docstring.splitlines()]
    return lines


def _describe_data(model: Model) -> list[str]:
    theta_names = list_theta_names(model)
    lines = ["Priors (~), fixed values (=) and precomputed features, which are passed as data:"]
    for index, name in enumerate(theta_names, 1):
        lines.append(f"  theta[{index}]: {_describe_parameter(name, model) if name else 1}")
    regressor_components = list_regressor_components(model)
    first_weight_index = len(theta_names) - len(regressor_components) + 1
    for index, component in enumerate(regressor_components):
        weight = f"theta[{first_weight_index + index}]"
        lines.append(f"  regressor {index + 1}: {component.feature}, with the weight {weight}")
    for number, component in enumerate(list_tabulated_components(model), 1):
        _, table_name = get_grid_input_names(number)
        lines.append(f"  {table_name}: {component.feature}")
    for name in model.parameters:
        if name not in theta_names:
            lines.append(f"  in the precomputed features: {_describe_parameter(name, model)}")
    return lines


def _describe_parameter(name: str, model: Model) -> str:
    parameter = model.parameters[name]
    return f"{name} ~ {parameter.prior}" if parameter.fitted else f"{name} = {parameter.value}"
