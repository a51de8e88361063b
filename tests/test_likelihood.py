"""Each bandit model's likelihood: in closed form, in NumPy and in Stan."""

import re
from math import exp, log, sqrt

import numpy as np
import pandas as pd
import pytest

from yoked.experiment.tasks.restless import Restless
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.registry import build_model, list_standard_models
from yoked.modeling.stan.pointwise import sample_log_likelihood
from yoked.modeling.stan.program import generate_program

TASK = Restless(arms=3)
STANDARD_MODEL_NAMES = list_standard_models(TASK)
# The delta rule with a habit needs a fourth program, whose functions all occur in the others.
MODEL_PARAMETERS = [
    pytest.param(name, marks=pytest.mark.slow) if re.fullmatch(r"delta.*DP", name) else name
    for name in STANDARD_MODEL_NAMES
]
DECAY = 0.9836
DRIFT_VARIANCE = 2.8**2

# The closed forms below give each arm's features before the four answered decisions of these.
EXAMPLE_ACTIONS = [0, -1, 1, 1, 0]
EXAMPLE_REWARDS = [70, 0, 30, 40, 60]


def make_choices(actions, rewards, episode_start_indices=(0,), task=TASK):
    observation = task.read_observation(pd.DataFrame({"trial": range(len(actions)), "step": 0}))
    is_episode_start = np.isin(np.arange(len(actions)), episode_start_indices)
    return Choices(task, observation, np.array(actions), np.array(rewards, float), is_episode_start)


def apply_drift(variance, trial_count):
    added_variance = DRIFT_VARIANCE * sum(DECAY ** (2 * lag) for lag in range(trial_count))
    return DECAY ** (2 * trial_count) * variance + added_variance


def compute_kalman_features():
    # The gains at the first and the second choice of arm 1, and its variance between them.
    first_gain = apply_drift(16, 2) / (apply_drift(16, 2) + 16)
    variance = apply_drift(16 * first_gain, 1)
    second_gain = variance / (variance + 16)
    first_deviation = -20 * first_gain * DECAY
    second_deviation = DECAY * ((1 - second_gain) * first_deviation - 10 * second_gain)
    means = [
        [50, 50, 50],
        [50 + 10 * DECAY**2, 50, 50],
        [50 + 10 * DECAY**3, 50 + first_deviation, 50],
        [50 + 10 * DECAY**4, 50 + second_deviation, 50],
    ]
    variances = [
        [16, 16, 16],
        [apply_drift(8, 2), apply_drift(16, 2), apply_drift(16, 2)],
        [apply_drift(8, 3), variance, apply_drift(16, 3)],
        [apply_drift(8, 4), apply_drift(16 * second_gain, 1), apply_drift(16, 4)],
    ]
    return {"kalman": means, "E": [list(map(sqrt, row)) for row in variances]}


def compute_expected_log_likelihood(model_name, beta, phi=0, rho=0, alpha=0, alpha_h=0):
    features = {
        **compute_kalman_features(),
        "delta": [
            [50, 50, 50],
            [50 + 20 * alpha, 50, 50],
            [50 + 20 * alpha, 50 - 20 * alpha, 50],
            [50 + 20 * alpha, (1 - alpha) * (50 - 20 * alpha) + 40 * alpha, 50],
        ],
        "T": [[0, 0, 0], [2, 2, 2], [3, 1, 3], [4, 1, 4]],
        "B": [[0, 0, 0], [0, 1, 1], [1, 0, 2], [1, 0, 2]],
        "P": [[0, 0, 0], [0, 0, 0], [0, 1, 0], [0, 1, 0]],
        "DP": [
            [0, 0, 0],
            [alpha_h, 0, 0],
            [alpha_h * (1 - alpha_h), alpha_h, 0],
            [alpha_h * (1 - alpha_h) ** 2, alpha_h * (2 - alpha_h), 0],
        ],
        "": np.zeros((4, 3)),
    }
    learner_name, _, codes = model_name.partition("+")
    value = np.array(features[learner_name])
    bonus = np.array(features[codes.rstrip("DP")])
    perseveration = np.array(features[codes.lstrip("TBE")])
    utilities = beta * (value + phi * bonus + rho * perseveration)
    return [
        row[action] - log(sum(map(exp, row)))
        for row, action in zip(utilities, [0, 1, 1, 0], strict=True)
    ]


def test_21_standard_models_generate_four_programs():
    choices = make_choices([0, 1], [50, 50])
    programs = {
        generate_program(build_model(name, TASK), choices, "single")
        for name in STANDARD_MODEL_NAMES
    }
    assert len(set(STANDARD_MODEL_NAMES)) == 21
    assert len(programs) == 4


@pytest.mark.parametrize("model_name", MODEL_PARAMETERS)
def test_stan_and_numpy_match_the_closed_form(model_name):
    model = build_model(model_name, TASK)
    choices = make_choices(EXAMPLE_ACTIONS, EXAMPLE_REWARDS)
    draws, stan_log_likelihood = sample_log_likelihood(model, choices)
    parameter_names = [parameter.name for parameter in model.fitted_parameters]
    values_by_draw = [dict(zip(parameter_names, draw, strict=True)) for draw in draws]
    expected = np.transpose(
        [compute_expected_log_likelihood(model_name, **values) for values in values_by_draw]
    )
    np.testing.assert_allclose(stan_log_likelihood, expected, atol=1e-8, rtol=0)
    numpy_log_likelihood = LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
    np.testing.assert_allclose(numpy_log_likelihood, expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize(
    "model_name",
    [
        *MODEL_PARAMETERS,
        "delta+TP+loss+forgetting+lapse",
        "kalman+EDP+thompson+forgetting+free",
        pytest.param("delta+TP+loss+lapse", marks=pytest.mark.slow),
        pytest.param("kalman+EDP+free", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("arm_count", [2, 5])
def test_stan_and_numpy_agree_with_misses_and_unequal_episodes(model_name, arm_count):
    rng = np.random.default_rng(arm_count)
    task = Restless(arms=arm_count)
    actions = rng.integers(-1, arm_count, 90)
    actions[[0, 40, 41]] = -1
    rewards = np.where(actions >= 0, rng.integers(1, 100, 90), 0)
    model = build_model(model_name, task)
    choices = make_choices(actions, rewards, (0, 7, 40), task)
    draws, stan_log_likelihood = sample_log_likelihood(model, choices)
    numpy_log_likelihood = LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
    np.testing.assert_allclose(stan_log_likelihood, numpy_log_likelihood, atol=1e-8, rtol=0)


def test_new_episode_resets_all_terms():
    model = build_model("kalman+TDP", TASK)
    draws = np.array([[0.2, 0.5, 8, 0.4]])
    actions = [0, 2, 2, 1]
    rewards = [70, 30, 40, 60]
    one_episode = LikelihoodEvaluator(model, make_choices(actions, rewards))
    two_episodes = LikelihoodEvaluator(model, make_choices(actions * 2, rewards * 2, (0, 4)))
    expected = np.tile(one_episode.compute_log_likelihood(draws), (2, 1))
    np.testing.assert_array_equal(two_episodes.compute_log_likelihood(draws), expected)
