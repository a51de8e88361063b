"""Registering the solver of a new task, and the cache of solutions."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import yoked
from yoked.agents.solvers import cache
from yoked.agents.solvers.base import ActionValues, Solver
from yoked.agents.solvers.beads import BeadsSolver
from yoked.agents.solvers.registry import get_solver, has_solver, register_solver
from yoked.experiment.tasks import TASKS
from yoked.experiment.tasks.beads import Beads

from helpers import simulate_records


class Offer(yoked.Task):
    """Each trial offers an amount, which action 1 accepts."""

    name: ClassVar[str] = "offer"
    trials: int = 5

    @property
    def actions(self):
        return 2

    def draw(self, rng, episodes):
        return {"amounts": rng.normal(size=(episodes, self.trials))}

    def shown(self, world, state):
        return {"amount": yoked.now(world, state, "amounts")}

    def step(self, world, state, action):
        reward = np.where(action == 1, yoked.now(world, state, "amounts"), 0.0)
        return yoked.next_trial(state), yoked.Outcome(action, reward, {})

    def done(self, state):
        return state["trial"] >= self.trials


class OfferSolver(Solver):
    def __init__(self, task, settings):
        self.task = task

    def compute_values(self, state):
        iev = np.column_stack([np.zeros_like(state["amount"]), state["amount"]])
        future_value = (self.task.trials - 1 - state["trial"]) / np.sqrt(2 * np.pi)
        return ActionValues(iev, np.column_stack([future_value, future_value]))


@pytest.fixture
def offer_task(monkeypatch):
    monkeypatch.setattr(TASKS, "_registered", {})
    yoked.register_task(Offer)
    register_solver(Offer, OfferSolver)


@pytest.mark.usefixtures("offer_task")
def test_a_registered_solver_serves_optimal_values_and_summary(tmp_path):
    records = simulate_records(tmp_path, "offer", "optimal", episodes=4)
    assert records["action"].tolist() == (records["amount"] > 0).tolist()
    assert (yoked.values(records)["given_up"] == 0).all()
    assert (yoked.summary(records)["regret"] == 0).all()


@pytest.mark.usefixtures("offer_task")
def test_solve_reports_the_action_values_of_a_registered_solver():
    result = yoked.solve("offer", settings={"trials": 3}, state={"amount": 2, "trial": 2})
    assert result["q"] == [0, 2]
    assert result["exact"]


@pytest.mark.usefixtures("offer_task")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": {"amonut": 1}}, "did you mean 'amount'"),
        ({"state": {"amount": [1, 2]}}, "type and shape"),
        ({"state": {"trial": 0.5}}, "type and shape"),
        ({"settings": {"gamma": 0.9}}, "does not take the setting gamma"),
        ({"plot": "values.svg"}, "has no plot"),
    ],
)
def test_solve_rejects_invalid_options_for_a_registered_solver(options, message):
    with pytest.raises(yoked.YokedError, match=message):
        yoked.solve("offer", **options)


def test_a_task_subclass_inherits_no_solver():
    class ModifiedBeads(Beads):
        pass

    assert not has_solver(ModifiedBeads())
    with pytest.raises(yoked.YokedError, match="no optimal solver"):
        get_solver(ModifiedBeads())


def test_editing_any_module_of_the_package_invalidates_cached_solutions(tmp_path, monkeypatch):
    assert Path(cache.__file__) in cache.list_source_files(Solver, Beads)
    module_path = tmp_path / "agents" / "subpackage" / "module.py"
    module_path.parent.mkdir(parents=True)
    module_path.write_text("TOLERANCE = 1")
    monkeypatch.setattr(cache, "_AGENTS_DIRECTORY", tmp_path / "agents")
    monkeypatch.setenv("YOKED_CACHE", str(tmp_path / "cache"))
    solver = BeadsSolver(Beads())

    def load_value(computed_value):
        solution = {"value": np.array([computed_value])}
        return cache.load_or_solve(solver, solver.task, (), lambda: solution)["value"].item()

    assert load_value(1) == 1
    assert load_value(2) == 1
    module_path.write_text("TOLERANCE = 2")
    assert load_value(3) == 3
