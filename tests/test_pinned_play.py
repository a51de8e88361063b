"""Fixed seeds give the same records, solutions and likelihoods in every version."""

import numpy as np
import pandas as pd
import pytest

import yoked

from pinned.snapshots import DOUBLE_TOLERANCE, RELEASED_DIRECTORY, SINGLE_TOLERANCE, Snapshots

SNAPSHOTS = Snapshots("play")
VARIANTS = {
    "restless": ("restless", {"trials": 12}),
    "restless-two-arms": ("restless", {"preset": "averbeck2015", "trials": 12}),
    "bandit": ("bandit", {"horizon": 10}),
    "bandit-loss": ("bandit", {"horizon": 6, "arms": 3, "loss": -1, "priors": [[2, 3]]}),
    "bandit-gaussian": ("bandit", {"horizon": 10, "payoff": "gaussian"}),
    "novelty": ("novelty", {"trials": 20}),
    "novelty-two-arms": ("novelty", {"trials": 12, "arms": 2, "replace_prob": 0.3}),
    "beads": ("beads", {"trials": 4}),
    "beads-furl": ("beads", {"preset": "furl80", "trials": 4}),
    "patch": ("patch", {"block_seconds": 40}),
    "patch-random": ("patch", {"preset": "constantino-short", "block_seconds": 60}),
    "patch-exponential": ("patch", {"preset": "leheron-rich", "block_seconds": 30}),
    "sampling": ("sampling", {"trials": 3}),
}
BANDIT_PLAYERS = ["random", "ucb", "thompson", "model:kalman+EP", "model:delta+TDP"]
STOPPING_PLAYERS = ["random", "optimal", "model:normative", "model:threshold"]
PLAYERS = {
    "restless": [*BANDIT_PLAYERS, "optimal", "rnn", "rnn:explorer"],
    "restless-two-arms": [*BANDIT_PLAYERS, "optimal"],
    "bandit": [*BANDIT_PLAYERS, "optimal", "gittins", "rnn", "model:normative"],
    "bandit-loss": [*BANDIT_PLAYERS, "optimal", "gittins"],
    "bandit-gaussian": [*BANDIT_PLAYERS, "optimal"],
    "novelty": [*BANDIT_PLAYERS, "gittins", "rnn"],
    "novelty-two-arms": ["optimal", "model:normative"],
    "beads": [*STOPPING_PLAYERS, "rnn"],
    "beads-furl": STOPPING_PLAYERS,
    "patch": [*STOPPING_PLAYERS, "rnn"],
    "patch-random": STOPPING_PLAYERS,
    "patch-exponential": STOPPING_PLAYERS,
    "sampling": [*STOPPING_PLAYERS, "rnn"],
}
RESTLESS_MODELS = [
    f"{learner}+{bonus}{stickiness}".rstrip("+")
    for learner, bonuses in {"delta": ["", "T", "B"], "kalman": ["", "T", "B", "E"]}.items()
    for bonus in bonuses
    for stickiness in ["", "P", "DP"]
]
STOPPING_MODELS = ["normative", "threshold", "threshold+lapse"]
MODELS = {
    "restless": [*RESTLESS_MODELS, "delta+loss", "kalman+E+free", "kalman+P+lapse"],
    "bandit": ["delta+P", "kalman+E", "normative", "normative+P"],
    "bandit-gaussian": ["delta+loss", "kalman+EP", "normative"],
    "novelty-two-arms": ["delta+TDP", "kalman+EP", "normative"],
    "beads": STOPPING_MODELS,
    "patch": STOPPING_MODELS,
    "patch-random": STOPPING_MODELS,
    "sampling": STOPPING_MODELS,
}
SOLVER_CASES = {
    "bandit": ("bandit", {"horizon": 12}, {"counts": [[3, 0], [0, 0]]}),
    "bandit-discounted": ("bandit", {"horizon": 8, "gamma": 0.9}, {"counts": [[1, 1], [0, 1]]}),
    "gittins": ("gittins", {"gamma": 0.9}, {"alpha": 2, "beta": 3}),
    "novelty": ("novelty", {"count_cap": 4}, {"counts": [[2, 1], [0, 0], [1, 1]]}),
    "restless": ("restless", {"preset": "averbeck2015"}, {"means": [55, 50], "sds": [3, 6]}),
    "beads": ("beads", {}, {"sequence": "BBO"}),
    "patch": ("patch", {}, {"reward": 200, "delay": 25}),
    "patch-discounted": ("patch", {"gamma_per_tick": 0.99}, {"reward": 200, "delay": 25}),
    "patch_mvt": ("patch_mvt", {}, {"reward": 200, "delay": 25}),
    "sampling": ("sampling", {}, {}),
}


class CyclingPlayer(yoked.Player):
    """Cycles through the legal actions, and misses every seventh decision."""

    def __init__(self):
        self.decision_count = 0

    def act(self, observation):
        self.decision_count += 1
        if self.decision_count % 7 == 0:
            return np.full_like(observation.trial, -1)
        index = self.decision_count * 2 // 3
        options = [np.flatnonzero(mask) for mask in observation.legal]
        return np.array([actions[-index % len(actions)] for actions in options])


@pytest.fixture(scope="module", autouse=True)
def empty_solution_cache(tmp_path_factory):
    """A cached solution would hide a change in its solver."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("YOKED_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def play_variant(variant, player, output_directory, **options):
    task, settings = VARIANTS[variant]
    settings = {**settings, **options.pop("settings", {})}
    path = yoked.run(
        task, player=player, settings=settings, episodes=2, seed=11, out=output_directory, **options
    )
    return yoked.load(path)


def play_cycling(variant, output_directory):
    return play_variant(variant, CyclingPlayer(), output_directory, id="cycle", group="scripted")


def get_tolerance(player):
    return SINGLE_TOLERANCE if player.startswith("rnn") else DOUBLE_TOLERANCE


@pytest.mark.parametrize(
    ("variant", "player"), [(variant, player) for variant in PLAYERS for player in PLAYERS[variant]]
)
def test_seeded_records(variant, player, tmp_path):
    is_exact_novelty = (variant, player) == ("novelty-two-arms", "optimal")
    settings = {"count_cap": 5} if is_exact_novelty else {}
    records = play_variant(variant, player, tmp_path, settings=settings)
    SNAPSHOTS.assert_table(f"run/{variant}/{player}", records, get_tolerance(player))


def test_seeded_records_on_shuffled_schedule_files(tmp_path):
    schedules = sorted((RELEASED_DIRECTORY / "study").glob("walk*.csv"))
    options = {"schedule": schedules, "shuffle_arms": True, "episodes": 4, "seed": 11}
    path = yoked.run("restless", player="thompson", out=tmp_path, **options)
    assert path.name == "restless-thompson-s11.parquet"
    SNAPSHOTS.assert_table("run/schedule-files", yoked.load(path))


@pytest.mark.parametrize("variant", VARIANTS)
def test_yoked_records(variant, tmp_path):
    """The partners' seed is derived from the task and all of its settings."""
    records = play_cycling(variant, tmp_path / "source")
    SNAPSHOTS.assert_table(f"run/{variant}/cycling", records)
    path = yoked.run(player="random", yoke=records, episodes=2, seed=12, out=tmp_path / "yoked")
    SNAPSHOTS.assert_table(f"yoke/{variant}", yoked.load(path))


def test_yoked_records_of_imported_beads(tmp_path):
    """Beads that the file does not contain are drawn from a seed derived from the labels."""
    table = pd.DataFrame(
        {
            "player": "ann",
            "trial": [1, 1, 2, 3, 3, 4],
            "step": [1, 2, 1, 1, 2, 1],
            "bead": ["blue", "blue", "orange", "blue", "orange", "blue"],
            "urn": ["blue", "blue", "orange", "orange", "orange", "blue"],
            "choice": ["draw", "blue", "orange", "draw", "orange", "blue"],
        }
    )
    records = yoked.import_records(table, task="beads", settings={"preset": "furl60", "trials": 4})
    path = yoked.run(player="optimal", yoke=records, seed=12, out=tmp_path)
    SNAPSHOTS.assert_table("yoke/imported-beads", yoked.load(path))


@pytest.mark.parametrize("variant", MODELS)
def test_summary_and_values(variant, tmp_path):
    records = play_cycling(variant, tmp_path)
    SNAPSHOTS.assert_table(f"summary/{variant}", yoked.summary(records))
    yoked.values(records, out=tmp_path / "values.csv")
    values = pd.read_csv(tmp_path / "values.csv")
    tolerance = DOUBLE_TOLERANCE
    if variant == "restless":
        # Spline values near 700 vary by 0.01 between BLAS kernels, and so do their differences.
        values = values.drop(columns=["given_up", "bonus"])
        tolerance = SINGLE_TOLERANCE
    SNAPSHOTS.assert_table(f"values/{variant}", values, tolerance)


@pytest.mark.parametrize("variant", MODELS)
def test_choice_probabilities_of_models(variant, tmp_path):
    """Each model has its typical parameter values, and the records include misses."""
    records = play_cycling(variant, tmp_path / "source")
    players = [f"model:{model}" for model in MODELS[variant]]
    yoked.shadow(records, player=players, out=tmp_path / "shadow")
    SNAPSHOTS.assert_csv_files(f"shadow/{variant}/models", tmp_path / "shadow")


def test_choice_probabilities_of_agents(tmp_path):
    records = play_cycling("restless", tmp_path / "source")
    yoked.shadow(records, player="random,ucb,thompson,rnn", seed=3, out=tmp_path / "shadow")
    SNAPSHOTS.assert_csv_files("shadow/restless/agents", tmp_path / "shadow", SINGLE_TOLERANCE)


@pytest.mark.parametrize("case", SOLVER_CASES)
def test_solver_values(case):
    task, settings, state = SOLVER_CASES[case]
    solution = yoked.solve(task, settings=settings, state=state)
    solution["approximation"] = bool(solution["approximation"])
    SNAPSHOTS.assert_value(f"solve/{case}", solution)
