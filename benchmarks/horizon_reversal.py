"""The tasks horizon and reversal: agents beside people, and the recovery of their models.

The arguments after the output directory select from `agents`, `bayes`, `logistic` and `pooled`.
"""

import sys
import tempfile

import pandas as pd
from common import DATASET_DIRECTORY, get_output_directory

import yoked

SEED = 20_140
SESSION_COUNTS = {"horizon": 300, "reversal": 2000}
PLAYERS = ("random", "optimal", "rnn")
SIGNATURES = ["high_information_short", "high_information_long", "low_mean_short", "low_mean_long"]
RECOVERY_PLAYER_COUNT = 20
SAMPLER = {"draws": 500}
CELLS = ("short_equal", "short_unequal", "long_equal", "long_unequal")
LOGISTIC_TRUTH = {
    "information_bonus_short": "normal(0,8)",
    "information_bonus_long": "normal(6,8)",
    **{f"bias_{cell}": "normal(0,4)" for cell in CELLS},
    **{f"noise_{cell}": "uniform(3,16)" for cell in (*CELLS, "later")},
}


def import_people() -> pd.DataFrame:
    return yoked.import_records(DATASET_DIRECTORY / "wilson2014" / "exp1.csv", task="horizon")


def fit_pooled_people() -> None:
    """Fit the first free choices of all people as the episodes of one player."""
    records = import_people().query("step == 4")
    episodes, _ = records["player"].factorize()
    pooled_records = records.assign(player="pooled", individual="pooled", episode=episodes)
    output_directory = get_output_directory() / "pooled"
    fits = yoked.fit(pooled_records, model="logistic", settings=SAMPLER, out=output_directory)
    print(fits.parameters[["parameter", "median", "r_hat"]].round(2).to_string(), flush=True)


def summarize_agent(task: str, player: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as directory:
        yoked.run(task, player=player, episodes=SESSION_COUNTS[task], seed=SEED, out=directory)
        return yoked.summary(directory)


def print_signatures(label: str, summary: pd.DataFrame) -> None:
    rises = summary["high_information_long"] - summary["high_information_short"]
    means = summary[SIGNATURES].mean().round(3).tolist()
    print(label, means, f"rise {rises.mean():.3f} ± {rises.sem():.3f}", flush=True)


def compare_agents() -> None:
    print_signatures("people", yoked.summary(import_people()))
    for task in SESSION_COUNTS:
        summaries = {player: summarize_agent(task, player) for player in PLAYERS}
        rewards = {player: summary["reward"].mean() for player, summary in summaries.items()}
        fraction = (rewards["rnn"] - rewards["random"]) / (rewards["optimal"] - rewards["random"])
        print(task, pd.Series(rewards).round(2).to_dict(), f"gap closed {fraction:.1%}", flush=True)
        if task == "horizon":
            for player, summary in summaries.items():
                print_signatures(player, summary)


def recover_parameters(task: str, model: str, truth: dict[str, str]) -> None:
    directory = get_output_directory() / model
    result = yoked.recover(
        task,
        model=model,
        players=RECOVERY_PLAYER_COUNT,
        truth=truth,
        settings=SAMPLER,
        out=directory,
    )
    columns = ["parameter", "players", "correlation", "coverage_90"]
    print(task, result.recovery[columns].round(2).to_string(), sep="\n", flush=True)


def main() -> None:
    parts = sys.argv[2:] or ["agents", "bayes", "logistic", "pooled"]
    if "agents" in parts:
        compare_agents()
    if "bayes" in parts:
        recover_parameters("reversal", "bayes", {"beta": "uniform(2,10)"})
    if "logistic" in parts:
        recover_parameters("horizon", "logistic", LOGISTIC_TRUTH)
    if "pooled" in parts:
        fit_pooled_people()


if __name__ == "__main__":
    main()
