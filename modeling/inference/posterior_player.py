"""The player `model:NAME`, whose parameters come from settings or from stored fits."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.experiment.kalman import Values
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Task
from yoked.experiment.tasks import parse_recorded_task
from yoked.modeling.inference.results import Fits
from yoked.modeling.models.model import Model
from yoked.modeling.models.player import ModelPlayer
from yoked.modeling.models.registry import build_configured_models, build_model

_POSTERIOR_SETTING_NAMES = ("fits", "like")


def build_model_player(
    model_name: str, settings: Mapping[str, object], other_setting_names: Iterable[str]
) -> ModelPlayer:
    """Return the player of the model `model_name`.

    Parameters
    ----------
    settings
        Either parameter values, or `fits` (a directory of fits) and optionally `like` (a player).
    other_setting_names
        The settings that the caller takes, for the suggestions in an error message.
    """
    valid_names = [*other_setting_names, *_POSTERIOR_SETTING_NAMES]
    if "fits" not in settings:
        return ModelPlayer(partial(_build_fixed_model, model_name, settings, valid_names))
    for name in settings:
        if name not in _POSTERIOR_SETTING_NAMES:
            raise make_unknown_name_error("setting beside fits", name, valid_names)
    return PosteriorPlayer(Fits(str(settings["fits"])), model_name, settings.get("like"))


def _build_fixed_model(
    model_name: str,
    settings: Mapping[str, object],
    other_setting_names: list[str],
    task: Task,
    random: RandomStreams,
) -> tuple[Model, Mapping[str, Values]]:
    """Return the model with the values in `settings`, and default values for other parameters."""
    # This rejects the name `all`, which `build_configured_models` would expand.
    build_model(model_name, task)
    (model,) = build_configured_models([model_name], task, "default", settings, other_setting_names)
    for name, value in settings.items():
        if name not in model.parameters or model.parameters[name].fitted:
            raise YokedError(f"to play, {model_name} takes numbers or fits=DIR, not {name}={value}")
    return model, model.make_parameter_values()


class PosteriorPlayer(ModelPlayer):
    """Episodes cycle through the converged fits, and each plays one posterior draw of its fit.

    Parameters
    ----------
    player_id
        Use only the fit of this player, unless it is None.
    """

    def __init__(self, source: Fits, model_name: str, player_id: object) -> None:
        super().__init__(self._draw_parameters)
        fits = source.fits if player_id is None else [source.get_fit(str(player_id), model_name)]
        self._fits = [fit for fit in fits if fit.model == model_name and fit.is_converged]
        if not self._fits:
            raise YokedError(
                f"{source.directory} holds no converged fit of {model_name} to play from"
            )
        first_rows = [source.select_records(fit.player_key).iloc[0] for fit in self._fits]
        self._reward_scales = {
            parse_recorded_task(row["task"], row["settings"]).reward_scale for row in first_rows
        }

    def get_individual(self, episode: int) -> str:
        return self._fits[episode % len(self._fits)].player_key.individual

    def _draw_parameters(
        self, task: Task, random: RandomStreams
    ) -> tuple[Model, Mapping[str, Values]]:
        if self._reward_scales != {task.reward_scale}:
            raise YokedError("these fits are of a task with another payoff scale; --set the same")
        fit_indices = random.player_indices % len(self._fits)
        uniform_samples = random.uniform(1)[:, 0]
        model = self._fits[0].rebuild_model(task)
        fitted_values = np.empty((len(random), len(model.fitted_parameters)))
        for fit_index in np.unique(fit_indices):
            draws = np.concatenate(self._fits[fit_index].draws)
            is_selected = fit_indices == fit_index
            draw_indices = (uniform_samples[is_selected] * len(draws)).astype(int)
            fitted_values[is_selected] = draws[draw_indices]
        return model, model.make_parameter_values(fitted_values)
