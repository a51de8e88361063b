"""How often `compare` finds a difference in behaviour, in studies that are unbalanced in each way.

Each study draws its players from one simulated population, and goes from their records to the
table of tests. A true difference adds one SD of the tested values to one side's regret.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pandas as pd

from yoked.data.loading import load
from yoked.experiment.randomness import draw_episodes
from yoked.experiment.tasks.restless import Restless
from yoked.modeling.analysis.behaviour import Behaviour
from yoked.modeling.analysis.group_tests import run_group_tests
from yoked.modeling.analysis.groups import average_by_individual
from yoked.modeling.analysis.measures import add_measures
from yoked.modeling.analysis.prior_confounds import PriorConfounds
from yoked.modeling.analysis.schedule_confounds import ScheduleConfounds
from yoked.modeling.analysis.simulated_players import draw_true_values, simulate_players
from yoked.modeling.models.registry import build_model

STUDY_COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 400
POPULATION_SIZE = 10_000
TRIAL_COUNT = 150
TRUTH = {
    "beta": "normal(0.23,0.08)[0.03,3]",
    "phi": "normal(0.98,0.7)",
    "rho": "normal(5.84,4.2)",
}
Design = Callable[[np.random.Generator, int], pd.DataFrame]


@cache
def simulate_population() -> pd.DataFrame:
    task = Restless(trials=TRIAL_COUNT)
    model = build_model("kalman+EP", task)
    values = draw_true_values(model, TRUTH, POPULATION_SIZE, np.random.default_rng(0))
    records, _ = simulate_players(model, task, partial(draw_episodes, task, 0), values, 0, "all")
    return records


def draw_cell(
    rng: np.random.Generator, group_size: int, group: str, runs_per_individual: int = 1
) -> pd.DataFrame:
    players = rng.choice(POPULATION_SIZE, group_size * runs_per_individual, replace=False)
    indices = (players[:, None] * TRIAL_COUNT + np.arange(TRIAL_COUNT)).ravel()
    player = np.arange(len(players)).repeat(TRIAL_COUNT)
    records = simulate_population().take(indices).reset_index(drop=True)
    return records.assign(player=player, individual=player // runs_per_individual, group=group)


def draw_balanced_study(rng: np.random.Generator, group_size: int) -> pd.DataFrame:
    return pd.concat([draw_cell(rng, group_size, "a"), draw_cell(rng, group_size, "b")])


def draw_unequal_lengths(rng: np.random.Generator, group_size: int) -> pd.DataFrame:
    return draw_balanced_study(rng, group_size).query("group == 'a' or trial < 50")


def draw_dropouts(rng: np.random.Generator, group_size: int) -> pd.DataFrame:
    records = draw_balanced_study(rng, group_size)
    lengths = np.where(
        rng.random(group_size) < 0.4, rng.integers(10, TRIAL_COUNT, group_size), TRIAL_COUNT
    )
    return records[(records["group"] == "a") | (records["trial"] < lengths[records["player"]])]


def draw_misses(rng: np.random.Generator, group_size: int) -> pd.DataFrame:
    records = draw_balanced_study(rng, group_size)
    is_missed = (records["group"] == "b") & (rng.random(len(records)) < 0.4)
    return records.assign(
        missed=is_missed,
        action=records["action"].mask(is_missed, -1),
        reward=records["reward"] * ~is_missed,
    )


def draw_unequal_variances(
    rng: np.random.Generator, group_size: int, other_group_size: int = 0
) -> pd.DataFrame:
    """An individual who averages nine runs has a third of the SD, and the same mean."""
    return pd.concat(
        [draw_cell(rng, group_size, "a"), draw_cell(rng, other_group_size or group_size, "b", 9)]
    )


def draw_unequal_sizes(
    rng: np.random.Generator, group_size: int, other_group_size: int
) -> pd.DataFrame:
    return pd.concat([draw_cell(rng, group_size, "a"), draw_cell(rng, other_group_size, "b")])


def draw_overlap(rng: np.random.Generator, group_size: int, shared_count: int) -> pd.DataFrame:
    """Each individual averages two runs. A shared one has one of them in both conditions."""
    first = draw_cell(rng, group_size, "a", 2)
    second = draw_cell(rng, group_size, "a", 2)
    is_shared = second["individual"] < shared_count
    is_repeated = is_shared & (second["player"] % 2 == 0)
    second = pd.concat([first[is_repeated], second[~is_repeated]])
    second["individual"] += np.where(second["individual"] < shared_count, 0, group_size)
    return pd.concat([first.assign(condition="a"), second.assign(condition="b")])


# Each design, with the number of individuals on its first side.
DESIGNS: dict[str, tuple[Design, int]] = {
    "balanced": (draw_balanced_study, 30),
    "lengths": (draw_unequal_lengths, 30),
    "dropouts": (draw_dropouts, 30),
    "misses": (draw_misses, 30),
    "variances": (draw_unequal_variances, 30),
    "sizes": (partial(draw_unequal_sizes, other_group_size=60), 10),
    "variances and sizes": (partial(draw_unequal_variances, other_group_size=60), 10),
    "3 in both": (partial(draw_overlap, shared_count=3), 30),
    "20 in both": (partial(draw_overlap, shared_count=20), 30),
}


def measure_study(name: str, seed: int) -> tuple[pd.DataFrame, ScheduleConfounds]:
    draw_study, group_size = DESIGNS[name]
    records = draw_study(np.random.default_rng([seed, list(DESIGNS).index(name)]), group_size)
    records = add_measures(load(records.astype({"player": str, "individual": str})))
    individuals = average_by_individual(
        Behaviour.from_records(records).values.assign(unfinished=False)
    )
    regret = individuals.query("measure == 'regret'").assign(measure="shifted")
    return pd.concat([individuals, regret]), ScheduleConfounds(records)


def count_findings(name: str) -> pd.Series[float]:
    studies = [measure_study(name, seed) for seed in range(STUDY_COUNT)]
    regrets = pd.concat(table for table, _ in studies).query("measure == 'regret'")
    standard_deviation = regrets.groupby("label")["value"].var().mean() ** 0.5
    tests = []
    for individuals, confounds in studies:
        is_second = individuals["label"].str.endswith("b")
        individuals["value"] += standard_deviation * (
            is_second & (individuals["measure"] == "shifted")
        )
        tests.append(run_group_tests(individuals, confounds, PriorConfounds([])).tests)
    table = pd.concat(tests)
    return (table["bf10"] > 3).groupby([table["test"], table["measure"]]).sum() / STUDY_COUNT


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        rates = dict(zip(DESIGNS, pool.map(count_findings, DESIGNS), strict=True))
    print(f"Percent of {STUDY_COUNT} studies with BF10 above 3; `shifted` has a true difference.")
    print((100 * pd.DataFrame(rates).T).to_string(float_format="%.1f"))
