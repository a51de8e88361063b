"""`yoked train`."""

from pathlib import Path
from typing import Annotated

from yoked.api.options import (
    Option,
    RecipeOption,
    SettingValues,
    Syntax,
    TaskArgument,
    document_parameters,
    make_settings_option,
)
lazy from yoked.agents.networks.training import TrainingRun
lazy from yoked.core.files import PathLike


@document_parameters
def train(
    task: TaskArgument = "restless",
    *,
    out: Annotated[
        PathLike,
        Option(
            "A .safetensors file for one network, or a directory. An interrupted run "
            "continues there.",
            metavar="PATH",
            syntax=Syntax.PATH,
        ),
    ],
    recipe: RecipeOption = "fast",
    seed: Annotated[int, Option("The first network's seed; the others count up from it.")] = 0,
    networks: Annotated[int, Option("The number of networks to train in one batch.")] = 1,
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task and the recipe.")
    ] = None,
    device: Annotated[str, Option("cpu or cuda.")] = "cpu",
) -> list[Path]:
    """Train recurrent networks.

    Returns
    -------
    list of Path
        The networks' files. The player `rnn:OUT` plays them.
    """
    training_run = TrainingRun.from_settings(
        task, recipe, settings or {}, output_path=Path(out), first_seed=seed, network_count=networks
    )
    training_run.train_networks(device)
    return list(training_run.checkpoint_paths.values())
