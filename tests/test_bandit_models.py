"""The names of the bandit models, their play, and their fits to designs with forced trials."""

import numpy as np
import pytest

import yoked
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.restless import Restless
from yoked.modeling.inference.fit_files import read_fit_arrays, read_fit_metadata, write_fit_file
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.registry import build_model

from helpers import fit_briefly, simulate_records

TASK = Restless()
FORCED_SETTINGS = {"trials": 40, "forced_trials": 20}


def get_unknown_model_message(name, task=TASK):
    with pytest.raises(yoked.YokedError, match="unknown model") as error:
        build_model(name, task)
    return str(error.value)


@pytest.mark.parametrize(
    "names",
    [
        ["delta+P+forgetting", "delta+forgetting+P"],
        ["delta+TP+loss+forgetting+lapse", "delta+lapse+forgetting+P+loss+T"],
        ["kalman+EDP+thompson", "kalman+thompson+EDP", "kalman+DP+thompson+E"],
    ],
)
def test_terms_combine_in_any_order(names):
    first_model, *other_models = [build_model(name, TASK) for name in names]
    for model in other_models:
        assert model.components == first_model.components
        assert model.parameters == first_model.parameters


@pytest.mark.parametrize(
    "name",
    [
        *("kalman+ucb", "delta+decay", "delta+delay", "kalman+freeze", "kalman+TS", "kalman+PT"),
        *("delta+thompson", "thompson", "kalman+loss", "kalman+T+E", "delta+P+DP", "delta+kalman"),
        *("wsls+P", "wsls+forgetting", "normative+T", "kalman+", ""),
    ],
)
def test_unknown_model_lists_every_term_and_suggests_no_other_concept(name):
    message = get_unknown_model_message(name)
    assert "did you mean" not in message
    terms = "delta kalman normative wsls +T +B +E +P +DP +thompson +forgetting +loss +free +lapse"
    for term in terms.split():
        assert f" {term} (" in message


@pytest.mark.parametrize(
    ("name", "expected_name"),
    [
        ("Kalman+edp", "kalman+EDP"),
        ("wsl", "wsls"),
        ("WSLS", "wsls"),
        ("kalman+E+thomson", "kalman+E+thompson"),
        ("delta + forget", "delta+forgetting"),
    ],
)
def test_misspelled_model_is_corrected(name, expected_name):
    assert f"did you mean {expected_name!r}" in get_unknown_model_message(name)


def test_unknown_model_lists_only_the_terms_of_its_task():
    message = get_unknown_model_message("threshold+thompson", Beads())
    assert " threshold (" in message
    assert " +lapse (" in message
    assert "kalman" not in message


@pytest.mark.parametrize(
    "model_name", ["wsls", "delta+forgetting+P", "kalman+EDP+thompson+forgetting"]
)
def test_model_plays_with_the_probabilities_of_its_likelihood(model_name, tmp_path):
    player = f"model:{model_name}"
    settings = {"trials": 30, "offer_size": 3, "forced_rate": 0.2, "safe_rate": 0.5}
    records = simulate_records(tmp_path, "restless", player, episodes=3, settings=settings)
    probabilities = yoked.shadow(records, player=player).decisions["probability"].to_numpy()
    log_likelihoods = []
    for _, choices in split_choices_by_player(records):
        model = build_model(model_name, choices.task)
        values = np.array([[parameter.value for parameter in model.fitted_parameters]])
        log_likelihoods.append(LikelihoodEvaluator(model, choices).compute_log_likelihood(values))
    expected = np.exp(np.concatenate(log_likelihoods)[:, 0])
    np.testing.assert_allclose(probabilities[~records["forced"]], expected)


def test_wsls_weights_are_the_log_odds_of_staying_and_shifting(tmp_path):
    settings = {"win_stay": np.log(0.8 / 0.2), "lose_shift": np.log(0.6 / 0.4)}
    records = simulate_records(tmp_path, "restless", "model:wsls", episodes=50, settings=settings)
    previous = records.groupby(["player", "episode"], observed=True)[["action", "reward"]].shift()
    is_stay = records["action"] == previous["action"]
    assert is_stay[previous["reward"] > 50].mean() == pytest.approx(0.8, abs=0.02)
    assert is_stay[previous["reward"] <= 50].mean() == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("model_name", ["delta+P", "kalman+EDP+thompson", "wsls"])
def test_pairs_that_take_turns_equal_separate_episodes(model_name, tmp_path):
    settings = {"preset": "frank2004", "horizon": 30}
    records = simulate_records(tmp_path, "bandit", settings=settings)
    pair_indices = records["action"] // 2
    separate_records = records.assign(episode=pair_indices).sort_values("episode", kind="stable")

    def compute_total(records):
        ((_, choices),) = split_choices_by_player(records)
        model = build_model(model_name, choices.task)
        values = np.array([[parameter.value for parameter in model.fitted_parameters]])
        return LikelihoodEvaluator(model, choices).compute_log_likelihood(values).sum()

    assert compute_total(records) == pytest.approx(compute_total(separate_records))


@pytest.mark.parametrize("is_hierarchical", [False, True])
def test_forced_trials_have_no_part_in_scores_or_holdout(is_hierarchical, tmp_path):
    records = simulate_records(
        tmp_path / "records", "restless", "model:kalman", episodes=2, settings=FORCED_SETTINGS
    )
    options = {"hierarchical": is_hierarchical, "settings": {"holdout": 0.25}}
    fits = fit_briefly(records, tmp_path / "fits", **options)
    assert fits.scores["decisions"].tolist() == [15, 15]
    arrays = fits.fits[0].read_arrays("elpd_waic", "elpd_loo", "elpd_heldout")
    assert [len(array) for array in arrays.values()] == [15, 15, 5]


def test_player_with_one_free_action_or_none_is_skipped(tmp_path):
    records = simulate_records(
        tmp_path / "records", "restless", episodes=3, settings=FORCED_SETTINGS
    )
    constant_player, absent_player, _ = records["player"].unique()
    is_constant = (records["player"] == constant_player) & ~records["forced"]
    is_missed = (records["player"] == absent_player) & ~records["forced"]
    actions = records["action"].mask(is_constant, 2).mask(is_missed, yoked.MISS)
    rewards = records["reward"].mask(is_missed, 0)
    records = records.assign(action=actions, missed=is_missed, reward=rewards)
    problems = fit_briefly(records, tmp_path / "fits").scores["problem"]
    assert "same action throughout" in problems[0]
    assert "only forced decisions" in problems[1]


def test_stored_scores_that_include_forced_decisions_are_read_without_them(tmp_path):
    """Release 0.1.0 stored an entry for each answered decision."""
    records = simulate_records(tmp_path / "records", "restless", settings=FORCED_SETTINGS)
    fits = fit_briefly(records, tmp_path / "fits", settings={"holdout": 0.25})
    names = ["lppd", "elpd_waic", "elpd_loo", "pareto_k"]
    path = fits.fits[0].path
    expected = read_fit_arrays(path, [*names, "elpd_heldout", "draws"])
    metadata = read_fit_metadata(path)
    del metadata["excludes_forced"]
    metadata["scores"]["decisions"] += 20
    padded_arrays = {name: np.r_[np.zeros(20), expected[name]] for name in names}
    write_fit_file(path, expected | padded_arrays, metadata)
    (fit,) = yoked.Fits(tmp_path / "fits").fits
    np.testing.assert_equal(fit.read_arrays(*expected), expected)
