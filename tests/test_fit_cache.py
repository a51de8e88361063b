"""Which changes invalidate a saved fit, and which do not."""

import importlib
import sys
from dataclasses import replace

import pytest

import yoked
from yoked.agents.solvers.registry import _SOLVERS
from yoked.modeling.inference.cache_keys import compute_job_keys
from yoked.modeling.inference.code_fingerprint import compute_class_fingerprint
from yoked.modeling.inference.fitting import plan_jobs
from yoked.modeling.inference.nuts import NutsBackend
from yoked.modeling.models.choices import PlayerKey
from yoked.modeling.models.terms.bandit import Habit

from helpers import run_command, simulate_records

PLUGIN_SOURCE = '''
import numpy as np

import yoked


@yoked.register_term("side")
class Side(yoked.Term):
    """A preference for one arm."""

    memoryless = True

    def features(self, observation):
        # Only the first arm.
        return {"side": np.eye(self.task.actions)[:, [0]]}
'''

SOLVER_PLUGIN_SOURCE = """
import yoked
from yoked.agents.solvers.bandit import BanditSolver
from yoked.experiment.tasks.bandit import Bandit

yoked.register_solver(Bandit, lambda task, settings: BanditSolver(task, gamma=0.9))
"""


@pytest.fixture
def records(tmp_path):
    return simulate_records(
        tmp_path / "records",
        "restless",
        "model:kalman+EP",
        episodes=2,
        seed=1,
        settings={"trials": 100},
    )


@pytest.fixture
def job(records):
    return plan_jobs(records, ["kalman+DP"], "default", {}, 0)[0]


def read_modification_times(directory):
    return {(path, path.stat().st_mtime_ns) for path in directory.glob("draws/*")}


def test_saved_fits_are_reused_and_stale_ones_are_not(records, tmp_path):
    def count_new_fits(fitted_records=records, model="kalman", **options):
        previous_times = read_modification_times(tmp_path)
        yoked.fit(fitted_records, model=model, out=tmp_path, jobs=1, **options)
        return len(read_modification_times(tmp_path) - previous_times)

    assert count_new_fits() == 2
    assert count_new_fits() == 0
    next(tmp_path.glob("draws/*")).write_bytes(b"damaged")
    assert count_new_fits() == 1
    assert count_new_fits(model="kalman,kalman+P") == 2
    edited_records = records.assign(reward=records["reward"].mask(records.index == 3, 1))
    assert count_new_fits(edited_records) == 1
    assert count_new_fits(priors="paper") == 2
    assert count_new_fits(settings={"noise_sd": 5}) == 2
    assert count_new_fits(settings={"draws": 900}) == 2
    assert len(yoked.load(tmp_path)) == len(records)


@pytest.mark.usefixtures("records")
def test_edited_plugin_code_refits_and_edited_comments_do_not(tmp_path):
    plugin_path = tmp_path / "plugin.py"
    output_directory = tmp_path / "fits"

    def count_new_fits(plugin_source):
        plugin_path.write_text(plugin_source)
        previous_times = read_modification_times(output_directory)
        options = ["--model", "kalman+side", "--jobs", 1, "--plugin", plugin_path]
        run_command("fit", tmp_path / "records", *options, "--out", output_directory)
        return len(read_modification_times(output_directory) - previous_times)

    assert count_new_fits(PLUGIN_SOURCE) == 2
    reworded_source = PLUGIN_SOURCE.replace("Only the", "The").replace("preference", "bias")
    assert count_new_fits(reworded_source) == 0
    assert count_new_fits(PLUGIN_SOURCE.replace("[0]", "[1]")) == 2


@pytest.mark.parametrize(
    ("module_import", "function_import"),
    [("", "from local_constants import SCALE"), ("lazy from local_constants import SCALE", "")],
)
def test_fingerprint_follows_local_imports(module_import, function_import, tmp_path, monkeypatch):
    (tmp_path / "local_term.py").write_text(
        f"import yoked\n{module_import}\n\n"
        "class Local(yoked.Term):\n"
        "    def features(self, observation):\n"
        f"        {function_import}\n"
        "        return SCALE\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def compute_fingerprint(constants_source):
        (tmp_path / "local_constants.py").write_text(constants_source)
        importlib.invalidate_caches()
        try:
            term_type = importlib.import_module("local_term").Local
            return compute_class_fingerprint(term_type, yoked.Term)
        finally:
            del sys.modules["local_term"]

    fingerprint = compute_fingerprint("SCALE = 1")
    assert compute_fingerprint('"""Constants."""\n\nSCALE = (1)  # Unitless.') == fingerprint
    assert compute_fingerprint("SCALE = 2") != fingerprint


def test_class_without_source_never_matches_another():
    notebook_types = [type("Local", (yoked.Term,), {"__module__": "notebook"}) for _ in range(2)]
    fingerprints = {compute_class_fingerprint(cls, yoked.Term) for cls in notebook_types}
    assert len(fingerprints) == 2


def test_key_depends_on_stan_code_and_not_on_stan_comments(job, monkeypatch):
    original_source = Habit.stan_functions

    def compute_key(stan_source):
        monkeypatch.setattr(Habit, "stan_functions", stan_source)
        return compute_job_keys([job], NutsBackend())

    key = compute_key(original_source)
    assert compute_key(f"/* A comment. */\n\n{original_source}// Another.\n") == key
    assert compute_key(original_source.replace("habit[1] = 0", "habit[1] = 1")) != key


def test_key_depends_on_the_backend_the_seed_and_the_inference_version(job, monkeypatch):
    keys = compute_job_keys([job, replace(job, seed=1)], NutsBackend())
    monkeypatch.setattr(NutsBackend, "name", "other")
    keys += compute_job_keys([job], NutsBackend())
    monkeypatch.setattr("yoked.modeling.inference.cache_keys.INFERENCE_VERSION", 0)
    keys += compute_job_keys([job], NutsBackend())
    assert len(set(keys)) == 4


def test_player_seed_is_that_of_the_first_release(records):
    job = plan_jobs(records, ["kalman+P"], "default", {}, 7)[0]
    player_key = PlayerKey("p1", "patients", "drug", "individual")
    assert replace(job, player_key=player_key).player_seed == 1338517861


def test_key_depends_on_the_code_of_a_registered_solver(tmp_path, monkeypatch):
    monkeypatch.setattr(_SOLVERS, "_items", dict(_SOLVERS._items))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    records = simulate_records(tmp_path / "records", "bandit", "random", episodes=1, seed=1)
    jobs = plan_jobs(records, ["normative"], "default", {}, 0)

    def compute_keys(plugin_source):
        (tmp_path / "local_solver.py").write_text(plugin_source)
        importlib.invalidate_caches()
        importlib.import_module("local_solver")
        try:
            return compute_job_keys(jobs, NutsBackend())
        finally:
            del sys.modules["local_solver"]

    built_in_keys = compute_job_keys(jobs, NutsBackend())
    plugin_keys = compute_keys(SOLVER_PLUGIN_SOURCE)
    assert plugin_keys != built_in_keys
    assert compute_keys(f"# A comment.\n{SOLVER_PLUGIN_SOURCE}") == plugin_keys
    assert compute_keys(SOLVER_PLUGIN_SOURCE.replace("0.9", "0.8")) != plugin_keys
