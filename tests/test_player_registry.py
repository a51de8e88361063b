"""Registering players, looking them up by name, and routing settings to them."""

import pytest

import yoked
from yoked.api.players import PLAYERS, build_agent, resolve_player
from yoked.experiment.player_spec import route_settings
from yoked.experiment.tasks import get_task_type

from helpers import ScriptedPlayer, run_command

PLUGIN_SOURCE = """
import numpy as np
import yoked

class FixedArmPlayer(yoked.Player):
    def __init__(self, arm):
        self.arm = int(arm)

    def act(self, observation):
        return np.full(len(observation.trial), self.arm)

spec = yoked.PlayerSpec(lambda arguments: FixedArmPlayer(arguments.detail), detail_metavar="ARM")
yoked.register_player("fixed", spec)
yoked.register_player("ucb", FixedArmPlayer)
"""


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(PLAYERS, "_registered", {})


@pytest.mark.parametrize(
    ("player_name", "options"),
    [("fixed:2", []), ("ucb", ["--set", "arm=2"])],
    ids=["name_with_detail", "replaced_built_in"],
)
def test_a_plugin_registers_players(player_name, options, tmp_path):
    plugin_path = tmp_path / "plugin.py"
    plugin_path.write_text(PLUGIN_SOURCE)
    arguments = ["restless", "--player", player_name, "--plugin", plugin_path, *options]
    run_command("run", *arguments, cwd=tmp_path)
    records = yoked.load(tmp_path / "records")
    assert set(records["action"]) == {2}
    assert set(records["group"]) == {player_name}


@pytest.mark.parametrize("name", ["human", "zmq"])
def test_human_and_zmq_are_reserved_and_are_not_agents(name):
    assert resolve_player(name).spec.needs_journal
    with pytest.raises(yoked.YokedError, match="reserved"):
        yoked.register_player(name, ScriptedPlayer)
    with pytest.raises(yoked.YokedError, match=f"unknown agent '{name}'"):
        build_agent(name, {})


@pytest.mark.parametrize("name", ["model", "model:", "ucb:2", "human:a"])
def test_a_missing_or_unexpected_detail_is_rejected(name):
    with pytest.raises(yoked.YokedError, match=f"unknown player '{name}'.*model:NAME"):
        resolve_player(name)


@pytest.mark.parametrize(
    ("player", "expected_label"),
    [
        ("rnn", "rnn"),
        ("rnn:networks/a.safetensors", "rnn:a"),
        ("model:kalman+EDP", "model:kalman+EDP"),
        (ScriptedPlayer([]), "ScriptedPlayer"),
    ],
)
def test_the_label_omits_directories(player, expected_label):
    assert resolve_player(player).label == expected_label


def test_a_factory_rejects_an_unknown_keyword():
    yoked.register_player("scripted", ScriptedPlayer)
    with pytest.raises(yoked.YokedError, match="did you mean 'actions'"):
        build_agent("scripted", {"action": "1"})


def test_settings_go_to_the_task_unless_prefixed():
    task_type = get_task_type("restless")
    values = {"trials": 5, "player.trials": 6, "bonus": 1}
    assert route_settings(values, task_type) == ({"trials": 5}, {"trials": 6, "bonus": 1})
    assert resolve_player("human").route_settings(values, task_type) == (values, {})
