"""Importing the tasks `horizon` and `reversal`, and the figures of their published data."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import yoked
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.registry import build_model

from helpers import get_shared_path, simulate_records

DECISION_PATTERN = (
    "^(episode|trial|step|action|reward|horizon|forced|offered|play_count|payoff_sum)"
)
WILSON_PARAMETERS = {
    "information_bonus_short": -2.04,
    "information_bonus_long": 7.83,
    "noise_short_unequal": 7.18,
    "noise_long_unequal": 13.99,
    "noise_short_equal": 5.65,
    "noise_long_equal": 10.76,
    "bias_short_unequal": -0.09,
    "bias_long_unequal": 3.88,
    "bias_short_equal": -0.15,
    "bias_long_equal": 1.60,
}


@pytest.fixture(scope="module")
def wilson_records():
    return yoked.import_records(get_shared_path("datasets/wilson2014/exp1.csv"), task="horizon")


@pytest.fixture(scope="module")
def horizon_records(tmp_path_factory):
    directory = tmp_path_factory.mktemp("horizon")
    return simulate_records(directory, "horizon", episodes=2, settings={"games": 8})


@pytest.fixture
def horizon_table(horizon_records):
    columns = {
        "participant": horizon_records["player"],
        "game": horizon_records["trial"] + 1,
        "trial": horizon_records["step"] + 1,
        "choice": horizon_records["action"] + 1,
        "reward": horizon_records["reward"],
        "forced": horizon_records["forced"],
        "horizon": horizon_records["horizon"],
    }
    return pd.DataFrame(columns)


def import_table(table, tmp_path, task="horizon", **options):
    table.to_csv(tmp_path / "table.csv", index=False)
    return yoked.import_records(tmp_path / "table.csv", task=task, **options)


def pool_players(records):
    episodes, _ = records["player"].factorize()
    return records.assign(player="pooled", individual="pooled", episode=episodes)


def number_games_within_blocks(table):
    return table.assign(episode=(table["game"] - 1) // 4, game=(table["game"] - 1) % 4)


@pytest.mark.parametrize(
    "modify_table",
    [
        lambda table: table,
        lambda table: table.assign(horizon=table["horizon"] + 4, forced=table["forced"] * 1),
        lambda table: table.drop(columns=["forced", "horizon", "trial"]),
        lambda table: table.assign(trial=table.groupby("participant").cumcount()),
        lambda table: table.rename(columns={"game": "episode"}),
        number_games_within_blocks,
    ],
)
def test_horizon_layouts_give_the_simulated_decisions(
    modify_table, horizon_table, horizon_records, tmp_path
):
    records = import_table(modify_table(horizon_table), tmp_path)
    expected = horizon_records.filter(regex=DECISION_PATTERN)
    pd.testing.assert_frame_equal(records[expected.columns], expected, check_dtype=False)
    assert records["settings"].tolist() == horizon_records["settings"].tolist()


def test_absent_rows_of_a_game_are_misses_unless_the_session_stopped(horizon_table, tmp_path):
    first_game_end = horizon_table.index[horizon_table["trial"] == 1][1] - 1
    absent_indices = [1, first_game_end]
    records = import_table(horizon_table.drop(absent_indices)[:-12], tmp_path)
    assert np.flatnonzero(records["missed"]).tolist() == absent_indices
    assert records["step"].tolist() == (horizon_table["trial"][:-12] - 1).tolist()
    assert records.loc[4, "play_count_0"] + records.loc[4, "play_count_1"] == 3
    assert yoked.summary(records)["unfinished"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("modify_table", "message"),
    [
        (lambda table: table.drop(columns="game"), "--column game="),
        (lambda table: table.assign(forced=table["forced"] | (table.index == 4)), "4 forced"),
        (lambda table: table.assign(horizon=table["horizon"].clip(upper=3)), "too short"),
        (lambda table: table.assign(horizon="long"), "horizon=none"),
        (lambda table: table.assign(reward=table["reward"] * 10), "base_means="),
    ],
)
def test_contradictory_horizon_table_is_refused(modify_table, message, horizon_table, tmp_path):
    with pytest.raises(yoked.YokedError, match=message):
        import_table(modify_table(horizon_table), tmp_path)


@pytest.mark.parametrize("columns", [{}, {"episode": "task"}])
def test_forced_trials_case_has_eight_free_choices(columns):
    path = get_shared_path("cases/forced_trials.csv")
    records = yoked.import_records(path, task="horizon", columns=columns)
    free_rewards = records["reward"][~records["forced"]]
    assert (len(records), records["missed"].sum(), records["reward"].sum()) == (20, 0, 1015)
    assert (len(free_rewards), free_rewards.sum()) == (8, 469)


def test_wilson_data_have_the_published_signatures(wilson_records):
    summary = yoked.summary(wilson_records)
    assert (len(summary), len(wilson_records)) == (31, 74_400)
    assert (~wilson_records["forced"]).sum() == 34_720
    assert wilson_records["response_time"].max() == pytest.approx(535, abs=1)
    expected = {
        "high_information_short": 0.4718,
        "high_information_long": 0.5786,
        "low_mean_short": 0.1311,
        "low_mean_long": 0.2491,
    }
    assert summary[list(expected)].mean().to_dict() == pytest.approx(expected, abs=0.005)


def test_pooled_logistic_fit_of_wilson_data_has_the_published_parameters(wilson_records):
    ((_, choices),) = split_choices_by_player(pool_players(wilson_records.query("step == 4")))
    model = build_model("logistic", choices.task)
    (term_type,) = model.terms

    def compute_negative_log_likelihood(point):
        values = model.make_parameter_values() | dict(zip(WILSON_PARAMETERS, point, strict=True))
        # The term has no state, so all decisions can be one batch.
        features = term_type(choices.task, values).features(choices.observation)
        log_policy = model.compute_log_policy(values, features, choices.observation.legal.T)
        return -log_policy[choices.action, np.arange(len(choices))].sum()

    parameters = [model.parameters[name] for name in WILSON_PARAMETERS]
    result = optimize.minimize(
        compute_negative_log_likelihood,
        [parameter.value for parameter in parameters],
        bounds=[(parameter.lower + 0.1, parameter.upper) for parameter in parameters],
    )
    assert result.x == pytest.approx(list(WILSON_PARAMETERS.values()), abs=0.02)


def test_fitzgerald_data_have_the_published_figures():
    records = yoked.import_records(
        get_shared_path("datasets/fitzgerald2017/reversal.csv"),
        task="reversal",
        columns={"choice": "condchosen", "best": "truecond", "miss_if_empty": "chose_old"},
    )
    assert records.groupby("player").size().tolist() == [128] * 79
    assert records["missed"].sum() == 295
    best_arms = (records["mean_1"] > records["mean_0"]).astype(int)
    reversal_count = best_arms.groupby(records["player"]).diff().abs().sum()
    assert reversal_count / 79 == pytest.approx(7.16, abs=0.005)
    is_best = (records["action"] == best_arms)[~records["missed"]]
    win_rates = records["reward"].groupby(is_best).mean()
    assert win_rates.tolist() == pytest.approx([0.150, 0.838], abs=5e-4)

    measures = yoked.summary(pool_players(records)).iloc[0]
    assert measures["accuracy"] == pytest.approx(0.7461, abs=5e-5)
    assert measures[["win_stay", "lose_stay"]].tolist() == pytest.approx([0.891, 0.527], abs=5e-4)
    task_settings = pd.Series(json.loads(records["settings"][0]))
    assert task_settings[["chance", "hazard"]].tolist() == pytest.approx([0.841, 0.0564], abs=1e-3)


def test_reversal_blocks_stay_in_one_episode_and_outcomes_set_the_payoffs(tmp_path):
    table = pd.DataFrame(
        {
            "subjID": "a",
            "block": [1, 1, 2, 2],
            "trial": [1, 2, 3, 4],
            "choice": [1, 2, 2, 2],
            "outcome": [1, -1, 1, 1],
        }
    )
    summary = yoked.summary(import_table(table, tmp_path, "reversal")).iloc[0]
    assert summary[["episodes", "reward", "win_stay", "lose_stay"]].tolist() == [1, 2, 0.5, 1]
