"""Analyses of hidden activity: principal components, targeted axes, and decoding of choices."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from yoked.core.errors import YokedError
from yoked.core.progress import make_progress_bar
from yoked.experiment.replay import group_by_task
from yoked.experiment.task import Bools, Floats, Ints
from yoked.modeling.analysis.measures import add_measures, compute_chance_probabilities, get_measure

_FOLD_COUNT = 5
_REPORTED_COMPONENT_COUNT = 3
_MIN_DECISION_COUNT = 20
_MAX_ITERATIONS = 1000
_COPIED_COLUMNS = ["group", "player", "individual", "episode", "trial", "step", "action"]
_DECODER_DESCRIPTIONS = {
    "other_episodes": "held out: trained on the network's other episodes",
    "other_folds": "held out: five folds of an episode, in order within each choice",
    "other_stretches": "held out: five unbroken stretches of an episode",
    "in_sample": "in sample",
}
"""By the column of `Activity.trials` that holds the decoder's predictions."""


@dataclass(frozen=True)
class Activity:
    """The result of `activity`."""

    trials: pd.DataFrame
    """One row per decision, except in forced trials: its components, its projections on the axes
    and its decoded choices."""
    results: pd.DataFrame
    """The variance that the first components explain, and correlations with the value axis."""
    decoding: pd.DataFrame
    """The accuracy of each decoder. The cross-validated ones come first."""

    @classmethod
    def from_records(cls, records: pd.DataFrame, activity: Floats) -> Self:
        """Analyze each episode separately, and decode across the episodes of each network.

        Parameters
        ----------
        records
            Records whose index counts their rows from 0.
        activity : ndarray, shape (decision_count, unit_count)
            In the order of `records`.
        """
        records = add_measures(records)
        _raise_if_too_short(records)
        is_candidate = _read_candidate_actions(records)
        previous_rewards = records["reward"].groupby(records["run"]).shift()
        chance = compute_chance_probabilities(records)
        records = records.assign(previous_reward=previous_rewards, chance=chance)
        records = records[~records["is_forced"]]
        episode_tables = []
        with (
            threadpool_limits(1),  # Threads slow down operations on such small matrices.
            make_progress_bar("Analysing", records["run"].nunique(), "episode") as progress_bar,
        ):
            for _, network_records in records.groupby(["group", "individual"], sort=False):
                rows = network_records.index
                predictions = _decode_across_episodes(
                    network_records, activity[rows], is_candidate[rows]
                )
                network_records = network_records.assign(other_episodes=predictions)
                for _, episode in network_records.groupby("run", sort=False):
                    rows = episode.index
                    episode_tables.append(
                        _analyze_episode(episode, activity[rows], is_candidate[rows])
                    )
                    progress_bar.update()
        trials = pd.concat(episode_tables).sort_index()
        return cls(trials, _summarize_axes(trials), _summarize_decoding(trials))


class _DecodingSet(NamedTuple):
    """Decisions to decode. Each array has one row per decision."""

    features: Floats
    actions: Ints
    is_candidate: Bools

    def select(self, rows: Ints | Bools) -> _DecodingSet:
        return _DecodingSet(self.features[rows], self.actions[rows], self.is_candidate[rows])


def _raise_if_too_short(records: pd.DataFrame) -> None:
    free_count = (~records["is_forced"]).groupby(records["run"]).sum().min()
    if free_count < _MIN_DECISION_COUNT:
        raise YokedError(
            f"each episode needs at least {_MIN_DECISION_COUNT} decisions to analyse, apart from "
            f"forced trials, but the shortest has {free_count}"
        )


def _read_candidate_actions(records: pd.DataFrame) -> Bools:
    """Return which actions a decoder may predict: all but the arms that are not on offer.

    Returns
    -------
    ndarray, shape (row_count, max_action_count + 1)
        The last column stands for `MISS`.
    """
    task_groups = list(group_by_task(records))
    column_count = max(task.actions for task, _, _ in task_groups) + 1
    is_candidate = np.ones((len(records), column_count), bool)
    for task, row_indices, task_records in task_groups:
        if task.has_arms:
            is_candidate[row_indices, : task.actions] = task.read_observation(task_records).legal
    return is_candidate


def _standardize_units(activity: Floats) -> Floats:
    standard_deviations = activity.std(axis=0)
    scales = np.where(standard_deviations > 0, standard_deviations, 1)
    return np.asarray((activity - activity.mean(axis=0)) / scales)


def _decode_actions(training_set: _DecodingSet, test_set: _DecodingSet) -> Ints:
    """Return the most probable of each test decision's candidate actions."""
    if len(np.unique(training_set.actions)) == 1:
        return np.full(len(test_set.actions), training_set.actions[0])
    decoder = LogisticRegression(max_iter=_MAX_ITERATIONS)
    decoder.fit(training_set.features, training_set.actions)
    probabilities = decoder.predict_proba(test_set.features)
    candidate_probabilities = np.where(
        test_set.is_candidate[:, decoder.classes_], probabilities, -1
    )
    return np.asarray(decoder.classes_[candidate_probabilities.argmax(axis=1)])


def _decode_across_folds(splitter: KFold | StratifiedKFold, decisions: _DecodingSet) -> Ints:
    predictions = np.empty(len(decisions.actions), int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for train_indices, test_indices in splitter.split(decisions.features, decisions.actions):
            predictions[test_indices] = _decode_actions(
                decisions.select(train_indices), decisions.select(test_indices)
            )
    return predictions


def _decode_across_episodes(records: pd.DataFrame, activity: Floats, is_candidate: Bools) -> Floats:
    """Predict each action with a decoder trained on other episodes; NaN if there are none."""
    predictions = np.full(len(records), np.nan)
    episode_indices = records["run"].to_numpy()
    episodes = np.unique(episode_indices)
    if len(episodes) == 1:
        return predictions
    decisions = _DecodingSet(
        _standardize_units(activity), records["action"].to_numpy(), is_candidate
    )
    for test_episodes in np.array_split(episodes, min(len(episodes), _FOLD_COUNT)):
        is_test = np.isin(episode_indices, test_episodes)
        predictions[is_test] = _decode_actions(
            decisions.select(~is_test), decisions.select(is_test)
        )
    return predictions


def _analyze_episode(episode: pd.DataFrame, activity: Floats, is_candidate: Bools) -> pd.DataFrame:
    """Return the rows of `Activity.trials` for one episode."""
    left_vectors, singular_values, _ = np.linalg.svd(
        _standardize_units(activity), full_matrices=False
    )
    components = left_vectors * singular_values
    variances = singular_values**2
    switches = get_measure(episode, "switch_rate")
    table = episode[_COPIED_COLUMNS].assign(
        switched=switches,
        previous_reward=episode["previous_reward"] - _compute_mean_payoff(episode),
        variance_shown=variances[:_REPORTED_COMPONENT_COUNT].sum() / max(variances.sum(), 1e-300),
    )
    for number, component in enumerate(components.T[:_REPORTED_COMPONENT_COUNT], 1):
        table[f"pc{number}"] = component

    decisions = _DecodingSet(components, episode["action"].to_numpy(), is_candidate)
    table["chance"] = episode["chance"]
    table["other_episodes"] = episode["other_episodes"]
    table["other_folds"] = _decode_across_folds(StratifiedKFold(_FOLD_COUNT), decisions)
    table["other_stretches"] = _decode_across_folds(KFold(_FOLD_COUNT), decisions)
    table["in_sample"] = _decode_actions(decisions, decisions)

    if "value" in episode and episode["value"].notna().all():
        table["value"] = episode["value"]
        table["value_axis"] = _project_on_value_axis(components, episode["value"])
    if switches.nunique() > 1:
        table["switch_axis"] = _project_on_switch_axis(components, switches)
    return table


def _compute_mean_payoff(episode: pd.DataFrame) -> float:
    """Return the mean payoff of all arms or, if those are not recorded, the mean reward."""
    payoffs = episode.filter(regex=r"^payoff_\d+$").stack().dropna()
    return float(np.mean(payoffs if len(payoffs) else episode["reward"]))


def _project_on_value_axis(components: Floats, values: pd.Series[float]) -> Floats:
    """Return the least-squares prediction of the network's value estimates."""
    slopes = np.linalg.lstsq(components, values - values.mean())[0]
    return np.asarray(components @ slopes + values.mean())


def _project_on_switch_axis(components: Floats, switches: pd.Series[float]) -> Floats:
    """Return the log odds of a switch under a logistic regression."""
    is_valid = switches.notna().to_numpy()
    classifier = LogisticRegression(max_iter=_MAX_ITERATIONS)
    classifier.fit(components[is_valid], switches[is_valid])
    return np.asarray(classifier.decision_function(components))


def _summarize_axes(trials: pd.DataFrame) -> pd.DataFrame:
    later_trials = trials.dropna(subset="previous_reward")
    projections = later_trials.reindex(columns=["value_axis", "previous_reward", "switch_axis"])
    correlations = projections.corr().loc["value_axis"]
    episodes = trials.drop_duplicates(["group", "player", "episode"])
    results = {
        "variance in three components": episodes["variance_shown"].mean(),
        "value axis against previous reward (r)": correlations["previous_reward"],
        "value axis against switch axis (r)": correlations["switch_axis"],
    }
    return pd.Series(results).rename_axis("measure").reset_index(name="value").dropna()


def _summarize_decoding(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for column, description in _DECODER_DESCRIPTIONS.items():
        decoded_trials = trials.dropna(subset=column)
        if decoded_trials.empty:
            continue
        is_correct = decoded_trials[column] == decoded_trials["action"]
        rows.append(
            {
                "decoder": description,
                "all": is_correct.mean(),
                "stay": is_correct[decoded_trials["switched"] == 0].mean(),
                "switch": is_correct[decoded_trials["switched"] == 1].mean(),
                "chance": decoded_trials["chance"].mean(),
            }
        )
    return pd.DataFrame(rows)
