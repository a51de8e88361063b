"""Training: trials per CPU second against both baselines, and ten seeds of the fast recipe."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from common import WALK_PATHS, get_peer_python, measure_time, run_baseline

import yoked

PAPER_TOTAL_TRIALS = 15_000_000


class TrainingRun(NamedTuple):
    recipe: str
    network_count: int
    update_count: int
    batch_size: int
    trial_count: int


TRAINING_RUNS = {
    "paper, 1 network": TrainingRun("paper", 1, 150, 1, 300),
    "paper, 20 networks": TrainingRun("paper", 20, 250, 1, 300),
    "paper, 64 networks": TrainingRun("paper", 64, 120, 1, 300),
    "batches of 32": TrainingRun("fast", 1, 600, 32, 100),
    "batches of 32, 4 networks": TrainingRun("fast", 4, 200, 32, 100),
    "batches of 128": TrainingRun("fast", 1, 200, 128, 100),
}


def measure_training_rates(directory: Path, eager_rate: float) -> None:
    yoked.train(out=directory / "warmup", settings={"updates": 1})
    for name, run in TRAINING_RUNS.items():
        jax_rate = run_baseline(
            "a2c_jax.py", run.batch_size, run.trial_count, python=get_peer_python()
        )
        settings = {"updates": run.update_count, "batch": run.batch_size}
        with measure_time() as timing:
            yoked.train(
                out=directory / name,
                recipe=run.recipe,
                networks=run.network_count,
                settings=settings,
            )
        total_trials = run.network_count * run.update_count * run.batch_size * run.trial_count
        rate = total_trials / timing.cpu_seconds
        print(
            f"{name}: {rate:,.0f}, {rate / eager_rate:.1f} times eager, "
            f"{rate / jax_rate:.2f} times JAX's {jax_rate:,.0f}",
            flush=True,
        )


def evaluate_fast_recipe(directory: Path, eager_rate: float) -> None:
    for seed in range(10):
        with measure_time() as timing:
            (checkpoint_path,) = yoked.train(out=directory / "fast", seed=seed)
        records_path = yoked.run(
            "restless",
            player=f"rnn:{checkpoint_path}",
            schedule=WALK_PATHS,
            shuffle_arms=True,
            episodes=60,
            seed=0,
            out=directory,
        )
        regret = yoked.summary(records_path)["regret"].mean()
        time_fraction = timing.cpu_seconds / (PAPER_TOTAL_TRIALS / eager_rate)
        print(
            f"fast, seed {seed}: regret {regret:,.0f}; {timing.cpu_seconds:.1f} CPU s, "
            f"{time_fraction:.2%} of the eager loop's time for the paper's protocol"
        )


def main() -> None:
    eager_rate = run_baseline("a2c_eager.py")
    print(f"a2c_eager.py: {eager_rate:,.0f} trials per second")
    with tempfile.TemporaryDirectory() as directory:
        measure_training_rates(Path(directory), eager_rate)
        evaluate_fast_recipe(Path(directory), eager_rate)


if __name__ == "__main__":
    main()
