"""`yoked program`."""

from typing import Annotated

from yoked.api.options import (
    Argument,
    HierarchicalOption,
    Option,
    PriorsOption,
    SettingValues,
    document_parameters,
    make_settings_option,
)
from yoked.core.errors import YokedError
lazy from yoked.experiment.player_spec import route_settings
lazy from yoked.experiment.tasks import get_task_type
lazy from yoked.modeling.models.choices import Choices
lazy from yoked.modeling.models.registry import build_configured_models
lazy from yoked.modeling.stan.program import format_annotated_program


@document_parameters
def program(
    model: Annotated[str, Argument("A model name such as kalman+EDP.")],
    *,
    task: Annotated[str, Option("The task.")] = "restless",
    hierarchical: HierarchicalOption = False,
    priors: PriorsOption = "default",
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task and the model.")
    ] = None,
) -> str:
    """Generate a model's Stan program.

    A comment above the program lists its priors and regressors.
    """
    task_type = get_task_type(task)
    task_values, model_values = route_settings(settings or {}, task_type)
    configured_task = task_type.parse(task_values)
    models = build_configured_models([model], configured_task, priors, model_values)
    if len(models) > 1:
        raise YokedError(
            f"`model` must name one model, such as kalman+EDP, not {model!r}", parameter="model"
        )
    program_type = "hierarchical" if hierarchical else "single"
    return format_annotated_program(models[0], Choices.from_example(configured_task), program_type)
