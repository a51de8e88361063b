"""Print each agent's regret per free trial in the designs of `bandit` and `restless`."""

import argparse
import tempfile
from typing import Any

import yoked

DESIGNS: list[tuple[str, dict[str, Any]]] = [
    ("bandit", {"forced_trials": 4, "forced_rate": 0.2}),
    ("bandit", {"preset": "frank2004"}),
    ("bandit", {"preset": "gershman2019-safe"}),
    ("restless", {"trials": 150, "forced_rate": 0.3}),
    ("restless", {"trials": 150, "offer_size": 2}),
    ("restless", {"trials": 150, "safe_rate": 0.5}),
    ("restless", {"trials": 150, "decay": 1}),
    ("restless", {"trials": 150, "payoff": "bernoulli"}),
]
PLAYERS = ["random", "thompson", "ucb", "optimal", "rnn"]


def measure_regret(task: str, settings: dict[str, Any], player: str, episode_count: int) -> str:
    """Return the mean and its standard error, or a dash if the player refuses the design."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            yoked.run(
                task,
                player=player,
                settings=settings,
                episodes=episode_count,
                seed=1,
                out=directory,
            )
        except yoked.YokedError:
            return "–"
        regret_rates = yoked.summary(directory)["regret_rate"]
    return f"{regret_rates.mean():.3g} ± {regret_rates.sem():.1g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=300)
    episode_count = parser.parse_args().episodes
    print("| Design |", " | ".join(f"`{player}`" for player in PLAYERS), "|")
    print("|---" * (len(PLAYERS) + 1) + "|")
    for task, settings in DESIGNS:
        label = " ".join([task, *(f"{name}={value}" for name, value in settings.items())])
        cells = [measure_regret(task, settings, player, episode_count) for player in PLAYERS]
        print(f"| `{label}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
