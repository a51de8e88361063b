"""Selecting stored fits by model, for `check` and `regressors`."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import pandas as pd

from yoked.core.arguments import parse_names
from yoked.core.errors import make_unknown_name_error
from yoked.modeling.inference.results import Fit, Fits, FitsLike, open_fits


class SelectedFit(NamedTuple):
    """One player's fit, with the records that it was fitted to."""

    fit: Fit
    records: pd.DataFrame


def select_fits(fits: FitsLike, models: str | Iterable[str] | None) -> list[SelectedFit]:
    """Return the fits of `models` that have stored draws; with None, those of every model."""
    stored_fits = [(source, fit) for source in open_fits(fits) for fit in source.fits if fit.path]
    valid_names = list(dict.fromkeys(fit.model for _, fit in stored_fits))
    # An empty selection is reported as an unknown name.
    requested_names = valid_names if models is None else parse_names(models) or [""]
    for name in requested_names:
        if name not in valid_names:
            raise make_unknown_name_error("fitted model", name, valid_names)
    # The models of one player share one copy of that player's records.
    select_records = cache(Fits.select_records)
    return [
        SelectedFit(fit, select_records(source, fit.player_key))
        for source, fit in stored_fits
        if fit.model in requested_names
    ]
