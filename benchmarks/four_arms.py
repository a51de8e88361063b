"""The approximately optimal player against mean + 1.25 SD, on ten sets of 4,000 restless walks."""

import tempfile

import pandas as pd

import yoked


def simulate_regrets(player: str, seed: int) -> pd.Series:
    with tempfile.TemporaryDirectory() as directory:
        path = yoked.run("restless", player=player, episodes=4000, seed=seed, out=directory)
        return yoked.summary(path)["regret"]


def main() -> None:
    differences_by_seed = []
    for seed in range(10):
        differences = simulate_regrets("ucb", seed) - simulate_regrets("optimal", seed)
        differences_by_seed.append(differences)
        print(
            f"seed {seed}: less regret by {differences.mean():.1f} ± {differences.sem():.1f}",
            flush=True,
        )
    all_differences = pd.concat(differences_by_seed)
    print(f"All: {all_differences.mean():.2f} ± {all_differences.sem():.2f}")


if __name__ == "__main__":
    main()
