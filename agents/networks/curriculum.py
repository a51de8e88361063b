"""Adapting a recipe to a task, and the task to training."""

from collections.abc import Mapping
from typing import Any

from yoked.agents.networks.profiles import find_control_variate_function, get_training_profile
from yoked.agents.networks.recipes import RECIPES, Recipe
from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.experiment.task import Task


def build_recipe(name: str, task: Task, overrides: Mapping[str, Any]) -> Recipe:
    """Return the recipe `name`, with the overrides of the task's profile and then `overrides`."""
    if name not in RECIPES:
        raise make_unknown_name_error("recipe", name, RECIPES)
    profile = get_training_profile(task)
    settings = {**RECIPES[name], **profile.recipe_overrides}
    if name == "explorer":
        settings.update(profile.explorer_overrides)
        # Round up to a multiple of the action count, as a symmetric network requires.
        settings["units"] += -settings["units"] % task.actions
    if profile.make_recipe_overrides:
        settings.update(profile.make_recipe_overrides(task))
    return Recipe.parse({**settings, **overrides})


def make_training_task(task: Task, recipe: Recipe) -> Task:
    """Check that `recipe` suits `task`, and return the task that generates training episodes."""
    if recipe.remove_luck and find_control_variate_function(task) is None:
        raise YokedError(
            f"remove_luck needs control variates, as in restless; {task.name} has none"
        )
    if recipe.endless and recipe.loss != "a2c":
        raise YokedError(f"endless needs a learned value, so loss=a2c, not {recipe.loss}")
    make_substitute_task = get_training_profile(task).make_substitute_task
    task = task.with_training_length(recipe.training_trials)
    return task if make_substitute_task is None else make_substitute_task(task, recipe)
