"""Bandit records in the layouts that hBayesDM's models read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.core.logs import get_logger

logger = get_logger(__name__)

_MAX_PST_OPTION_COUNT = 6


class Offers(NamedTuple):
    """The arms that each row's player could choose."""

    is_offered: NDArray[np.bool_]
    """Shape (row_count, max_arm_count)."""
    arm_counts: NDArray[np.int64]
    """The number of arms of each row's task, shape (row_count,)."""

    @property
    def offered_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.is_offered.sum(axis=1))


def make_hbayesdm_table(
    records: pd.DataFrame, offers: Offers, layout: str | None = None
) -> pd.DataFrame:
    """Return the answered trials, with trials and choices numbered from 1.

    hBayesDM has no misses. Except in `prl_multipleB` it has no episodes, so each episode becomes a
    subject.

    Parameters
    ----------
    layout
        A key of `_COLUMN_FACTORIES`. By default `pst` if only some arms are on offer, and
        otherwise `bandit`.
    """
    if layout is not None and layout not in _COLUMN_FACTORIES:
        raise make_unknown_name_error("`layout`", layout, _COLUMN_FACTORIES, parameter="layout")
    is_answered = ~records["missed"].to_numpy()
    trials = records[is_answered]
    offers = Offers(offers.is_offered[is_answered], offers.arm_counts[is_answered])
    _raise_if_forced(offers)
    has_subsets = (offers.offered_counts < offers.arm_counts).any()
    if layout is None:
        layout = "pst" if has_subsets else "bandit"
    if layout != "pst" and has_subsets:
        raise YokedError(
            f"hBayesDM's {layout} models assume that every arm is on offer, but these records "
            "offer a subset; use pst as the `layout`, or export csv",
            parameter="layout",
        )
    has_blocks = layout == "prl_multipleB"
    label_columns = {"subjID": _make_subject_ids(records, has_blocks)}
    if has_blocks:
        label_columns["block"] = records["episode"] + 1
    labels = pd.DataFrame({**label_columns, "trial": records["trial"] + 1})[is_answered]
    return pd.concat([labels, _COLUMN_FACTORIES[layout](trials, offers)], axis=1)


def _raise_if_forced(offers: Offers) -> None:
    if forced_count := np.count_nonzero(offers.offered_counts == 1):
        raise YokedError(
            f"these records have {forced_count:,} forced trials, which hBayesDM would score as "
            "choices, and without which it would miss what the players learned; export csv, "
            "parquet or bids, which mark them"
        )


def _make_subject_ids(records: pd.DataFrame, has_blocks: bool) -> pd.Series[str]:
    """Return the players' ids, extended by the labels that are needed to make them unique."""
    subject_ids = records["player"].astype(str)
    label_columns = ["group", "condition"] if has_blocks else ["group", "condition", "episode"]
    for column in label_columns:
        if (records.groupby(subject_ids)[column].nunique() > 1).any():
            subject_ids = subject_ids + "_" + records[column].astype(str)
    return subject_ids


def _make_bandit_columns(trials: pd.DataFrame, offers: Offers) -> pd.DataFrame:
    table = pd.DataFrame({"choice": trials["action"] + 1, "outcome": trials["reward"]})
    if _has_reward_parts(trials):
        return table.assign(gain=trials["gain"], loss=trials["loss"])
    if (offers.arm_counts == 2).all() and set(trials["reward"].unique()) == {0, 1}:
        logger.info("Outcomes are 0 and 1. For hBayesDM's prl models, export with --layout prl.")
    return table


def _make_gain_loss_columns(trials: pd.DataFrame, offers: Offers) -> pd.DataFrame:
    """Return the recorded gains and losses, or else the positive and negative rewards."""
    _check_arm_count(offers, 4, "bandit4arm")
    if not _has_reward_parts(trials):
        rewards = trials["reward"]
        trials = trials.assign(gain=rewards.clip(lower=0), loss=rewards.clip(upper=0))
    return trials.assign(choice=trials["action"] + 1)[["choice", "gain", "loss"]]


def _has_reward_parts(trials: pd.DataFrame) -> bool:
    """Return whether the columns `gain` and `loss` have hBayesDM's signs and sum to `reward`."""
    parts = trials.select_dtypes("number").reindex(columns=["gain", "loss"]).astype(float)
    has_valid_signs = (parts["gain"] >= 0).all() and (parts["loss"] <= 0).all()
    return bool(has_valid_signs and np.allclose(parts.sum(axis=1), trials["reward"]))


def _make_prl_columns(trials: pd.DataFrame, offers: Offers) -> pd.DataFrame:
    """Code wins as 1 and losses as -1, because the fictitious models negate the outcome."""
    _check_arm_count(offers, 2, "prl")
    rewards = np.unique(trials["reward"])
    if len(rewards) != 2:
        reward_list = format_list((f"{reward:g}" for reward in rewards), 4)
        raise YokedError(
            "hBayesDM's prl models need one reward for a win and one for a loss, but these "
            f"records have {reward_list}; leave out `layout`",
            parameter="layout",
        )
    outcomes = np.where(trials["reward"] == rewards[1], 1, -1)
    return pd.DataFrame({"choice": trials["action"] + 1, "outcome": outcomes})


def _make_pst_columns(trials: pd.DataFrame, offers: Offers) -> pd.DataFrame:
    """Return the pair as the two digits of `type`, and `choice` 1 for the first and 0 otherwise."""
    arm_count = offers.arm_counts.max(initial=0)
    if arm_count > _MAX_PST_OPTION_COUNT or (offers.offered_counts != 2).any():
        offered_counts = format_list(np.unique(offers.offered_counts))
        raise YokedError(
            f"these records offer {offered_counts} of {arm_count} arms in a trial, but hBayesDM's "
            f"only layout with offered arms, pst, holds 2 of at most {_MAX_PST_OPTION_COUNT}; "
            "export csv, parquet or bids"
        )
    pairs = np.nonzero(offers.is_offered)[1].reshape(-1, 2)
    actions = trials["action"].to_numpy()
    pairs = np.where(_find_reversed_pairs(trials, pairs)[:, None], pairs[:, ::-1], pairs)
    return pd.DataFrame(
        {
            "type": (pairs + 1) @ [10, 1],
            "choice": (actions == pairs[:, 0]).astype(int),
            "reward": trials["reward"],
        }
    )


def _find_reversed_pairs(trials: pd.DataFrame, pairs: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Return whether the higher arm of each pair, shape (row_count, 2), was on the left."""
    if "side_0" in trials:
        sides = trials.filter(regex=r"^side_\d+$").to_numpy()
        pair_sides = np.take_along_axis(sides, pairs, axis=1)
        return np.asarray(pair_sides[:, 0] > pair_sides[:, 1])
    if "position" in trials and trials["position"].isin([0, 1]).all():
        return np.asarray((trials["action"] == pairs[:, 0]) != (trials["position"] == 0), bool)
    return np.zeros(len(trials), bool)


def _check_arm_count(offers: Offers, expected_count: int, layout: str) -> None:
    if (offers.arm_counts != expected_count).any():
        raise YokedError(
            f"hBayesDM's {layout} models have {expected_count} arms, but these records have "
            f"{format_list(np.unique(offers.arm_counts))}; leave out `layout`",
            parameter="layout",
        )


_COLUMN_FACTORIES: dict[str, Callable[[pd.DataFrame, Offers], pd.DataFrame]] = {
    "bandit": _make_bandit_columns,
    "bandit4arm": _make_gain_loss_columns,
    "prl": _make_prl_columns,
    "prl_multipleB": _make_prl_columns,
    "pst": _make_pst_columns,
}
