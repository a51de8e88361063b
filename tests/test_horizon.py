"""The horizon task: its design, measures, solution, screen and models."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked
from yoked.experiment.tasks.horizon import Horizon
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.registry import build_model
from yoked.modeling.stan.pointwise import sample_log_likelihood
from yoked.stimuli.colours import FOREGROUND_COLOUR, PANEL_COLOUR

from helpers import simulate_records
from scene_episodes import LANGUAGES, make_scene, play_decisions
from scripted_renderer import ScriptedRenderer
from study_files import format_block

MEAN_PAIRS = [
    pair
    for base, difference in product((40, 60), (4, 8, 12, 20, 30, -4, -8, -12, -20, -30))
    for pair in [(base, base + difference), (base + difference, base)]
]


class RandomAgentWithMisses(yoked.Agent):
    def policy(self, observation):
        return observation.legal.astype(float)

    def act(self, observation):
        is_missed = self.random.uniform(1)[:, 0] < 0.1
        return np.where(is_missed, yoked.MISS, super().act(observation))


def test_default_session_crosses_the_factors_of_wilson_evenly(tmp_path):
    records = simulate_records(tmp_path, "horizon")
    assert (records["player"].nunique(), records["episode"].nunique()) == (1, 1)
    assert records["forced"].tolist() == (records["step"] < 4).tolist()
    assert records.groupby("trial").size().value_counts().to_dict() == {5: 160, 10: 160}
    first_choices = records[records["step"] == 4]
    design = first_choices[["horizon", "play_count_0", "mean_0", "mean_1"]]
    expected = Counter(
        (horizon, count, *pair)
        for horizon, count, pair in product((1, 6), (1, 2, 2, 3), MEAN_PAIRS)
    )
    assert Counter(design.itertuples(index=False, name=None)) == expected
    forced_orders = records[records["forced"]].groupby("trial")["action"].agg(tuple)
    assert forced_orders.nunique() == 14
    assert records["reward"].between(1, 99).all()
    assert (records["payoff_0"] - records["mean_0"]).std() == pytest.approx(8, abs=0.4)


def test_totals_count_the_answered_choices_of_the_current_game(tmp_path):
    records = simulate_records(tmp_path, "horizon", RandomAgentWithMisses(), settings={"games": 20})
    assert records["missed"].any()
    for _, game in records.groupby("trial"):
        for step, row in enumerate(game.itertuples()):
            earlier_plays = game[:step].query("action == 1")
            assert row.play_count_1 == len(earlier_plays)
            assert row.payoff_sum_1 == earlier_plays["reward"].sum()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizons": "1,17"}, "at most 20 choices"),
        ({"horizons": ""}, "setting horizons"),
        ({"forced_counts": "[[2,2],[1,2]]"}, "must add up to 4"),
        ({"differences": "50"}, "exceed low=1"),
    ],
)
def test_invalid_design_is_named(settings, message):
    with pytest.raises(yoked.YokedError, match=message):
        Horizon.parse(settings)


def test_yoked_partner_gets_the_games_payoffs_and_misses_of_its_source(tmp_path):
    source = simulate_records(
        tmp_path / "source", "horizon", RandomAgentWithMisses(), settings={"games": 12}
    )
    partner = yoked.load(yoked.run(player="optimal", yoke=source, out=tmp_path / "partner"))
    columns = ["trial", "step", "horizon", "offered_0", "missed", "mean_0", "payoff_0", "payoff_1"]
    pd.testing.assert_frame_equal(partner[columns], source[columns])


def search_values(weights, remaining_count):
    """Return each arm's Q by enumerating payoffs. The last axis of `weights` is the mean pair."""
    means = np.array(MEAN_PAIRS, float)
    q_values = weights @ means
    if remaining_count > 1:
        payoffs = np.arange(-30.0, 131)
        for arm in range(2):
            next_weights = weights[..., None, :] * stats.norm.pdf(
                payoffs[:, None], means[:, arm], 8
            )
            later_values = search_values(next_weights, remaining_count - 1).max(axis=-1)
            q_values[..., arm] += later_values.sum(axis=-1)
    return q_values


@pytest.mark.parametrize("remaining_count", [1, 2, 3])
@pytest.mark.parametrize(
    "payoffs", [([52], [49, 61, 55]), ([38, 47], [41, 45]), ([70, 59, 66], [31]), ([], [44, 58])]
)
def test_optimal_values_match_brute_force(payoffs, remaining_count):
    likelihoods = np.array(
        [
            stats.norm.pdf(payoffs[0], first, 8).prod()
            * stats.norm.pdf(payoffs[1], second, 8).prod()
            for first, second in MEAN_PAIRS
        ]
    )
    expected = search_values(likelihoods / likelihoods.sum(), remaining_count)
    state = {
        "plays": [len(values) for values in payoffs],
        "means": [np.mean(values or 0) for values in payoffs],
        "remaining": remaining_count,
    }
    assert yoked.solve("horizon", state=state)["q"] == pytest.approx(expected, abs=0.005)


def test_optimal_bonus_of_the_less_played_arm_rises_with_the_horizon():
    states = [{"plays": [3, 1], "means": [50, 50], "remaining": count} for count in range(1, 7)]
    bonuses = [yoked.solve("horizon", state=state)["bonus"][1] for state in states]
    assert bonuses[0] == 0
    assert (np.diff(bonuses) > 0).all()


@pytest.mark.parametrize("language", LANGUAGES)
def test_screen_and_words_show_the_payoffs_and_remaining_slots(language):
    scene = make_scene("horizon", language, offset=1, presentation={"keys": "f,j"})
    payoffs = [[], []]
    for legal_actions, action, reward in play_decisions(scene, 40):
        observation = scene.observation
        if observation["step"] == 0:
            payoffs = [[], []]
        screen = scene.render_choice(legal_actions)
        words = scene.describe_choice(legal_actions, "FJ")
        texts = [item for item in screen if isinstance(item, yoked.Text)]
        for arm, x_sign in enumerate((1, -1)):
            column = [text.text for text in texts if np.sign(text.x) == x_sign]
            assert [text for text in column if text.isdigit()] == payoffs[arm]
            assert ("jf"[arm] in column) == (arm in legal_actions)
            assert "; ".join(payoffs[arm]) in words
        colours = Counter(item.colour for item in screen if isinstance(item, yoked.Polygon))
        game_length = 4 + observation["horizon"]
        assert colours[FOREGROUND_COLOUR] == len(legal_actions)
        assert colours[FOREGROUND_COLOUR] + colours[PANEL_COLOUR] == 2 * game_length
        assert f": {game_length - observation['step']}. " in words
        payoffs[action].append(f"{reward:g}")


def test_session_has_pages_only_at_its_breaks_between_games(study_directory):
    study = "[settings]\ngames = 6\nbreak_every = 3\n" + format_block(task="horizon")
    renderer = ScriptedRenderer(lambda prompt, texts: prompt.options[0].key)
    records = study_directory.run_session(study, renderer)
    assert len(records) == 45
    assert not records["missed"].any()
    assert (
        records.groupby("trial")["clock_run"].unique().map(list).tolist() == [[1]] * 3 + [[2]] * 3
    )
    assert not any("A new round follows" in text for text in renderer.texts)


def test_logistic_model_matches_the_closed_form(tmp_path):
    path = tmp_path / "game.csv"
    columns = {"choice": [0, 1, 0, 0, 1, 0], "reward": [40, 52, 46, 49, 60, 41]}
    pd.DataFrame({"id": "a", "game": 1, **columns}).to_csv(path, index=False)
    records = yoked.import_records(path, task="horizon")
    settings = {
        "information_bonus_long": 5,
        "bias_long_unequal": -2,
        "noise_long_unequal": 10,
        "noise_later": 4,
    }
    decisions = yoked.shadow(records, player="model:logistic", settings=settings).decisions
    log_odds = [(52 - 45 + 5 - 2) / (10 * math.sqrt(2)), (45 - 56) / (4 * math.sqrt(2))]
    assert decisions["probability"].tolist()[-2:] == pytest.approx(stats.logistic.cdf(log_odds))


@pytest.mark.parametrize("model_name", ["logistic", "normative+P", "kalman+EDP", "delta+TP"])
def test_stan_numpy_and_simulation_agree(model_name, tmp_path):
    records = simulate_records(tmp_path, "horizon", RandomAgentWithMisses(), settings={"games": 24})
    ((_, choices),) = split_choices_by_player(records)
    model = build_model(model_name, choices.task)
    draws, stan_log_likelihood = sample_log_likelihood(model, choices)
    numpy_log_likelihood = LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
    assert len(numpy_log_likelihood) == (~records["forced"] & ~records["missed"]).sum()
    np.testing.assert_allclose(stan_log_likelihood, numpy_log_likelihood, rtol=0, atol=1e-8)
    yoked.check_term(model_name, Horizon(games=8))


@pytest.mark.parametrize("model_name", ["kalman+EDP", "delta+TP"])
def test_learning_resets_between_games(model_name, tmp_path):
    records = simulate_records(tmp_path, "horizon", settings={"games": 6})
    is_last_game = (records["trial"] == 5).to_numpy()
    in_session, alone = (
        yoked.shadow(rows, player=f"model:{model_name}").decisions["probability"]
        for rows in (records, records[is_last_game].assign(trial=0))
    )
    assert alone.notna().any()
    np.testing.assert_allclose(in_session[-len(alone) :], alone)
