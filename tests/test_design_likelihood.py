"""The likelihood under forced trials, offers and safe arms: by plain loops, NumPy and Stan."""

from math import exp, log, sqrt

import numpy as np
import pytest

import yoked
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.registry import build_model
from yoked.modeling.stan.pointwise import sample_log_likelihood

from helpers import simulate_records

GAUSSIAN = {"payoff": "gaussian", "horizon": 12}
DESIGNS = {
    "forced": ("bandit", {**GAUSSIAN, "arms": 3, "forced_trials": 4, "forced_rate": 0.2}),
    "subsets": ("restless", {"arms": 5, "trials": 25, "offer_size": 3, "forced_rate": 0.2}),
    "pairs": ("bandit", {"preset": "frank2004", "horizon": 24}),
    "safe": ("bandit", {"preset": "gershman2019-safe"}),
    "arm_noise": ("restless", {"arms": 3, "trials": 20, "noise_sd": (0, 4, 8)}),
    "random_walk": ("restless", {"trials": 20, "decay": 1}),
    "drifting_probabilities": ("restless", {"trials": 20, "payoff": "bernoulli"}),
}
# Each Stan program takes long to compile, so the quick models have all options at once.
MODEL_NAMES = [
    "kalman+E+thompson",
    "kalman+EDP",
    "wsls",
    "delta+P",
    "delta+TP+loss+forgetting+lapse",
    "kalman+EDP+thompson+forgetting+free",
    *(
        pytest.param(name, marks=pytest.mark.slow)
        for name in ("delta+forgetting", "kalman+forgetting", "kalman+E+free", "wsls+lapse")
    ),
]


class RandomAgentWithMisses(yoked.Agent):
    def policy(self, observation):
        return observation.legal.astype(float)

    def act(self, observation):
        is_missed = self.random.uniform(1)[:, 0] < 0.15
        return np.where(is_missed, yoked.MISS, super().act(observation))


@pytest.fixture(scope="module", params=DESIGNS)
def records(request, tmp_path_factory):
    """Six episodes of one player."""
    task_name, settings = DESIGNS[request.param]
    directory = tmp_path_factory.mktemp(request.param)
    player = RandomAgentWithMisses()
    records = simulate_records(directory, task_name, player, settings=settings, episodes=6)
    episodes = records.groupby(["player", "episode"], observed=True).ngroup()
    return records.assign(player="a", individual="a", episode=episodes)


class ReferenceModel:
    """One episode of a bandit model, written from docs/models.md with one number per arm."""

    def __init__(self, name, parameters, task):
        self.learner_name, *self.terms = name.split("+")
        self.codes = "".join(term for term in self.terms if term.isupper())
        self.parameters = parameters
        self.task = task
        self.means = [parameters.get("initial_mean", 0)] * task.arms
        self.variances = [parameters.get("initial_sd", 0) ** 2] * task.arms
        self.habits = [0] * task.arms
        self.trials_since = [0] * task.arms
        self.past_trials = []

    def find_previous_trial(self, offered):
        """Return its action and reward."""
        for past_offered, action, reward in reversed(self.past_trials):
            if set(past_offered) & set(offered):
                return action, reward
        return yoked.MISS, 0

    def compute_probability(self, offered, action):
        if self.learner_name == "wsls":
            probability = self.compute_wsls_probability(offered, action)
        else:
            odds = {
                arm: exp(self.parameters["beta"] * self.compute_utility(offered, arm))
                for arm in offered
            }
            probability = odds[action] / sum(odds.values())
        lapse = self.parameters.get("lapse", 0)
        return (1 - lapse) * probability + lapse / len(offered)

    def compute_wsls_probability(self, offered, action):
        previous_action, reward = self.find_previous_trial(offered)
        if previous_action not in offered:
            return 1 / len(offered)
        if reward > self.task.reward_scale[0]:
            stay_probability = 1 / (1 + exp(-self.parameters["win_stay"]))
        else:
            stay_probability = 1 - 1 / (1 + exp(-self.parameters["lose_shift"]))
        if action == previous_action:
            return stay_probability
        return (1 - stay_probability) / (len(offered) - 1)

    def compute_utility(self, offered, arm):
        parameters = self.parameters
        # Subtracting the first arm's mean changes no probability, and prevents an overflow.
        relative_mean = self.means[arm] - self.means[offered[0]]
        utility = relative_mean
        if "E" in self.codes:
            utility += parameters["phi"] * sqrt(self.variances[arm])
        if "T" in self.codes:
            utility += parameters["phi"] * self.trials_since[arm]
        if "DP" in self.codes:
            utility += parameters["rho"] * self.habits[arm]
        elif "P" in self.codes:
            utility += parameters["rho"] * (arm == self.find_previous_trial(offered)[0])
        if "thompson" in self.terms:
            total_sd = sqrt(sum(self.variances[other_arm] for other_arm in offered))
            min_total_sd = self.task.reward_scale[1] / 100
            utility += parameters["thompson"] * relative_mean / max(total_sd, min_total_sd)
        return utility

    def update(self, offered, action, reward, noise_sd):
        self.past_trials.append((offered, action, reward))
        if action != yoked.MISS:
            self.learn(action, reward, noise_sd)
            for arm in offered if len(offered) > 1 else range(self.task.arms):
                habit_error = (arm == action) - self.habits[arm]
                self.habits[arm] += self.parameters.get("alpha_h", 0) * habit_error
        for arm in range(self.task.arms):
            self.trials_since[arm] = 1 if arm == action else self.trials_since[arm] + 1
            self.decay_belief(arm)

    def learn(self, arm, reward, noise_sd):
        error = reward - self.means[arm]
        if self.learner_name == "delta":
            rate_name = "alpha_loss" if error < 0 and "loss" in self.terms else "alpha"
            self.means[arm] += self.parameters[rate_name] * error
        elif self.variances[arm]:
            gain = self.variances[arm] / (self.variances[arm] + noise_sd**2)
            self.means[arm] += gain * error
            self.variances[arm] *= 1 - gain

    def decay_belief(self, arm):
        parameters = self.parameters
        if self.learner_name == "kalman":
            decay = parameters["decay"]
            self.means[arm] = decay * self.means[arm] + (1 - decay) * parameters["center"]
            self.variances[arm] = decay**2 * self.variances[arm] + parameters["drift_sd"] ** 2
        if "forgetting" in self.terms:
            forgetting = parameters["forgetting"]
            initial_variance = parameters.get("initial_sd", 0) ** 2
            self.means[arm] += forgetting * (parameters["initial_mean"] - self.means[arm])
            excess_variance = self.variances[arm] - initial_variance
            self.variances[arm] = initial_variance + (1 - forgetting) ** 2 * excess_variance


def get_noise_sd(task, row):
    """Return the noise of the chosen arm."""
    if row.get(f"safe_{row['action']}"):
        return 0
    if isinstance(task.noise_sd, tuple):
        return task.noise_sd[row["action"]]
    return task.process.noise_sd


def compute_reference_log_likelihood(model, draw, records):
    task = model.task
    parameters = {name: parameter.value for name, parameter in model.parameters.items()}
    parameters |= zip([parameter.name for parameter in model.fitted_parameters], draw, strict=True)
    log_likelihood = []
    for row in records.to_dict("records"):
        if row["trial"] == 0:
            reference = ReferenceModel(model.name, parameters, task)
        offered = [arm for arm in range(task.arms) if row.get(f"offered_{arm}", True)]
        if not row["missed"] and len(offered) > 1:
            log_likelihood.append(log(reference.compute_probability(offered, row["action"])))
        reference.update(offered, row["action"], row["reward"], get_noise_sd(task, row))
    return log_likelihood


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_stan_and_numpy_match_the_reference(records, model_name):
    ((_, choices),) = split_choices_by_player(records)
    model = build_model(model_name, choices.task)
    draws, stan_log_likelihood = sample_log_likelihood(model, choices)
    expected = np.transpose(
        [compute_reference_log_likelihood(model, draw, records) for draw in draws]
    )
    numpy_log_likelihood = LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
    np.testing.assert_allclose(numpy_log_likelihood, expected, atol=1e-8, rtol=0)
    np.testing.assert_allclose(stan_log_likelihood, expected, atol=1e-8, rtol=0)
    np.testing.assert_allclose(stan_log_likelihood, numpy_log_likelihood, atol=1e-8, rtol=0)
