"""One example of each design of `bandit` and `restless`."""

import pytest

DESIGNS = {
    "forced": ("bandit", {"horizon": 12, "forced_trials": 4, "forced_rate": 0.2}),
    "subsets": ("bandit", {"horizon": 8, "arms": 3, "offer_size": 2, "forced_rate": 0.2}),
    "pairs": ("bandit", {"preset": "frank2004", "horizon": 30, "forced_trials": 2}),
    "safe": ("bandit", {"preset": "gershman2019-safe"}),
    "noise": ("restless", {"trials": 20, "noise_sd": "0,4,4,8", "swap_sides": True}),
    "walk": ("restless", {"trials": 20, "decay": 1, "offer_size": 2, "safe_rate": 0.3}),
    "probabilities": ("restless", {"trials": 20, "payoff": "bernoulli", "forced_trials": 2}),
}

for_each_design = pytest.mark.parametrize(("task_name", "settings"), DESIGNS.values(), ids=DESIGNS)
