"""How a task's name and class determine its registration, its citation and its yoked seeds."""

from typing import ClassVar

import pytest

import yoked
from yoked.experiment.randomness import derive_task_seed
from yoked.experiment.tasks import TASKS, get_task_type, parse_recorded_task
from yoked.experiment.tasks.restless import Restless

from helpers import TASK_NAMES, assert_same_decisions, simulate_records


class RenamedRestless(Restless):
    """Stands for a later version of `Restless`, with another class name and a new setting."""

    name: ClassVar[str] = "restless"

    bonus: float = 0.0


class DerivedTask(Restless):
    name: ClassVar[str] = "derived"


@pytest.fixture
def isolated_registry(monkeypatch):
    """Discards the test's task registrations afterwards."""
    monkeypatch.setattr(TASKS, "_registered", {})


@pytest.mark.usefixtures("isolated_registry")
def test_registered_task_takes_precedence_over_a_built_in_one(tmp_path):
    class ConstantRestless(Restless):
        def round_payoffs(self, payoffs):
            return 0 * payoffs + 7

    yoked.register_task(ConstantRestless)
    assert get_task_type("restless") is ConstantRestless
    assert (simulate_records(tmp_path, "restless")["reward"] == 7).all()


@pytest.mark.usefixtures("isolated_registry")
def test_recorded_task_lookup_reflects_a_later_registration():
    settings = Restless().model_dump_json()
    assert type(parse_recorded_task("restless", settings)) is Restless
    yoked.register_task(RenamedRestless)
    assert type(parse_recorded_task("restless", settings)) is RenamedRestless


@pytest.mark.usefixtures("isolated_registry")
def test_yoked_records_survive_a_class_rename_and_a_new_setting(tmp_path):
    source = simulate_records(tmp_path / "source", "restless", settings={"trials": 30})
    expected = simulate_records(tmp_path / "before", None, yoke=source)
    yoked.register_task(RenamedRestless)
    assert_same_decisions(simulate_records(tmp_path / "after", None, yoke=source), expected)


def test_task_seed_depends_on_old_settings_and_on_new_nondefault_ones():
    default_seed = derive_task_seed(1, Restless())
    assert derive_task_seed(1, RenamedRestless()) == default_seed
    assert derive_task_seed(1, RenamedRestless(bonus=1)) != default_seed
    assert derive_task_seed(1, RenamedRestless(trials=5)) != default_seed


@pytest.mark.parametrize("task_name", TASK_NAMES)
def test_built_in_task_declares_a_citation_and_a_seed_format(task_name):
    task_type = get_task_type(task_name)
    assert task_type.citation
    assert set(task_type.seed_format.setting_names) <= set(task_type.model_fields)


def test_subclass_with_another_name_inherits_neither_citation_nor_seed_format():
    assert DerivedTask.citation == ""
    assert DerivedTask.seed_format is None
    assert derive_task_seed(1, DerivedTask()) != derive_task_seed(1, Restless())
    assert RenamedRestless.citation == Restless.citation
