"""Recovery of the bandit models under forced trials, offers and safe arms; Gershman's 2019 data.

Arguments after the output directory select cases by name.
"""

import shlex
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import DATASET_DIRECTORY, get_output_directory, time_command

import yoked
from yoked.experiment.randomness import draw_episodes
from yoked.experiment.tasks import get_task_type
from yoked.modeling.analysis.recovery import Recovery
from yoked.modeling.analysis.simulated_players import draw_true_values, simulate_players
from yoked.modeling.models.registry import build_model

PLAYER_COUNT = 20
SEED = 0


class Case(NamedTuple):
    model: str
    task: str
    settings: dict[str, object]
    episode_count: int = 1


CASES = {
    "wsls": Case("wsls", "restless", {}),
    "thompson": Case("kalman+E+thompson", "restless", {}),
    "safe": Case("kalman+E+thompson", "bandit", {"preset": "gershman2019-safe"}, 30),
    "forced": Case("kalman+EP", "restless", {"forced_rate": 0.25}),
    "subsets": Case("kalman+EP", "restless", {"arms": 6, "offer_size": 2}),
    "random-walk": Case("kalman+EP", "restless", {"decay": 1}),
    "probabilities": Case("kalman+EP", "restless", {"payoff": "bernoulli"}),
    "pairs": Case("delta+P", "bandit", {"preset": "frank2004", "horizon": 300}),
    "forgetting": Case("delta+P+forgetting", "restless", {}),
    "kalman-forgetting": Case("kalman+forgetting", "restless", {}),
}


def recover_parameters(name: str, case: Case) -> None:
    task = get_task_type(case.task).parse(case.settings)
    model = build_model(case.model, task)
    values = draw_true_values(model, {}, PLAYER_COUNT, np.random.default_rng(SEED))
    world_factory = partial(draw_episodes, task, SEED)
    players = simulate_players(model, task, world_factory, values, SEED, name, case.episode_count)
    fits = yoked.fit(players.records, model=case.model, jobs=1, out=get_output_directory() / name)
    recovery = Recovery.from_fits(players.true_values, fits).recovery
    columns = ["model", "parameter", "players", "correlation", "coverage_90"]
    print(name, recovery[columns].round(2), sep="\n", flush=True)


def import_gershman_records() -> pd.DataFrame:
    directory = get_output_directory() / "gershman2019" / "records"
    if not directory.exists():
        options = shlex.split(yoked.datasets().set_index("name")["options"]["gershman2019"])
        path = DATASET_DIRECTORY / "gershman2019" / "data.csv"
        time_command("import", path, *options, "--out", directory)
    return yoked.load(directory)


def fit_gershman_data() -> None:
    records = import_gershman_records()
    directory = get_output_directory() / "gershman2019"
    joint_fit = yoked.fit(
        records, model="kalman+E+thompson", hierarchical=True, jobs=1, out=directory / "joint"
    )
    print(joint_fit.population.round(3).to_string(), flush=True)


def main() -> None:
    for name in sys.argv[2:] or [*CASES, "gershman2019"]:
        if name == "gershman2019":
            fit_gershman_data()
        else:
            recover_parameters(name, CASES[name])


if __name__ == "__main__":
    main()
