"""The analyses that precede a study: recovery and power."""

import numpy as np
import pytest
from scipy import stats

import yoked
from yoked.modeling.analysis.detection_rates import compute_detection_rate


def test_recovery_distinguishes_different_models(tmp_path, open_report):
    distributions = {"beta": "uniform(0.03,0.3)", "rho": 15}
    result = yoked.recover(model="kalman,kalman+P", players=16, truth=distributions, out=tmp_path)
    confusion = result.confusion.set_index("simulated")
    assert confusion.loc["kalman+P", "kalman+P"] == 1
    assert confusion.loc["kalman", "kalman"] >= 0.5
    assert result.recovery.query("parameter == 'beta'")["correlation"].min() > 0.8
    assert "Model confusion" in open_report(tmp_path / "recovery.html").inner_text("body")


def test_detection_rate_matches_the_noncentral_t_distribution():
    baseline_values = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    estimates = np.column_stack([baseline_values, baseline_values + 0.6])
    rate = compute_detection_rate(
        estimates, group_size=20, study_count=5000, alpha=0.05, rng=np.random.default_rng(0)
    )
    expected_power = stats.nct.sf(stats.t.isf(0.025, 38), 38, 0.6 * 10**0.5)
    assert rate.power == pytest.approx(expected_power, abs=0.025)
    assert rate.lower_bound < expected_power < rate.upper_bound
    assert rate.bayesian_power < rate.power


def test_power_is_nominal_without_an_effect_and_grows_with_group_size(tmp_path, open_report):
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        '[[blocks]]\ntask = "restless"\nepisodes = 2\n[blocks.settings]\ntrials = 40'
    )
    options = {
        "model": "kalman+P",
        "truth": {"rho": "normal(8,4)"},
        "config": study_path,
        "pool": 24,
        "out": tmp_path,
    }
    null_rates = yoked.power(effect={"rho": 0}, people=[10, 40], **options).power["power"]
    assert (1000 * null_rates <= stats.binom.ppf(0.995, 1000, 0.05)).all()
    effect_rates = yoked.power(effect={"rho": 4}, people=[10, 80], **options).power["power"]
    assert 0.1 < effect_rates[0] < 0.8 < effect_rates[1]
    assert len(yoked.Fits(tmp_path / "fits-40").records) == 2 * 24 * 2 * 40
    assert "80 people a group detect it" in open_report(tmp_path / "power.html").inner_text("body")


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("people", [2, 10]),
        ("people", []),
        ("people", "10,many"),
        ("trials", "1.5"),
        ("pool", 19),
        ("simulations", 10_001),
        ("alpha", 1),
        ("effect", {"rho": "large"}),
        ("effect", {"rho": "inf"}),
        ("block", 2),
    ],
)
def test_power_names_an_invalid_argument(parameter, value, tmp_path):
    options = {"model": "kalman+P", "effect": {"rho": 4}, "truth": {"rho": "normal(8,4)"}}
    options[parameter] = value
    with pytest.raises(yoked.YokedError, match=f"`{parameter}`") as error_info:
        yoked.power("restless", out=tmp_path, **options)
    assert error_info.value.parameter == parameter
