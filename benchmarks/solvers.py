"""The solvers with a cold cache: against pymdptoolbox, on large problems, and as players."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from common import get_peer_python

import yoked

PEER_PROBLEMS = {"patch": {"gamma_per_tick": 0.99}, "bandit": {"horizon": 20}}
LARGE_PROBLEMS = [
    ("bandit", {"horizon": 200}),
    ("novelty", {}),
    ("restless", {"arms": 2}),
    ("restless", {}),
]


def time_solver(task: str, settings: dict) -> tuple[dict, float]:
    """Return the solution and its time in seconds. A repeated problem would come from the cache."""
    start_time = time.perf_counter()
    solution = yoked.solve(task, settings=settings)
    return solution, time.perf_counter() - start_time


def simulate_mean(measure: str, task: str, player: str, **settings: object) -> float:
    with tempfile.TemporaryDirectory() as directory:
        path = yoked.run(
            task, player=player, episodes=4000, seed=0, settings=settings, out=directory
        )
        return yoked.summary(path)[measure].mean()


def compare_with_peer() -> None:
    script_path = Path(__file__).with_name("peer_mdp.py")
    peer_results = json.loads(subprocess.check_output([get_peer_python(), script_path]))
    # Imports are not timed on either side.
    yoked.solve("patch")
    yoked.solve("bandit", settings={"horizon": 2})
    for task, settings in PEER_PROBLEMS.items():
        solution, seconds = time_solver(task, settings)
        peer_result = peer_results[task]
        value = solution.get("new_patch_value", max(solution["q"]))
        assert abs(value - peer_result["value"]) < 1e-3
        peer_seconds = peer_result["solve_seconds"]
        print(
            f"{task}: {1000 * seconds:.2f} ms; pymdptoolbox {1000 * peer_seconds:.0f} ms "
            f"({peer_seconds / seconds:.0f} times), "
            f"{1000 * peer_result['total_seconds']:.0f} ms with set-up"
        )


def time_large_problems() -> None:
    for task, settings in LARGE_PROBLEMS:
        _, seconds = time_solver(task, settings)
        print(f"{task} {settings}: {seconds:.2f} s", flush=True)


def compare_players() -> None:
    for task, settings in (("restless", {"arms": 2}), ("novelty", {})):
        exact_reward = simulate_mean("reward", task, "optimal", method="exact", **settings)
        spline_reward = simulate_mean("reward", task, "optimal", method="spline", **settings)
        greedy_reward = simulate_mean("reward", task, "ucb", bonus=0, **settings)
        fraction = (spline_reward - greedy_reward) / (exact_reward - greedy_reward)
        print(f"{task}: the spline gains {fraction:.1%} of the exact policy's gain")
    for task in ("restless", "bandit", "novelty", "beads", "patch", "sampling"):
        random_reward = simulate_mean("reward", task, "random")
        optimal_reward = simulate_mean("reward", task, "optimal")
        network_reward = simulate_mean("reward", task, "rnn:explorer")
        fraction = (network_reward - random_reward) / (optimal_reward - random_reward)
        print(f"{task}: the network closes {fraction:.1%} of the gap")
    for player in ("random", "thompson", "ucb", "rnn", "rnn:explorer", "optimal"):
        print(f"restless regret of {player}: {simulate_mean('regret', 'restless', player):.0f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["YOKED_CACHE"] = cache_directory
        compare_with_peer()
        time_large_problems()
        compare_players()


if __name__ == "__main__":
    main()
