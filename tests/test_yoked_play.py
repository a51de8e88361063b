"""Players that are yoked to the schedules and misses in other players' records."""

import numpy as np
import pytest

import yoked

from helpers import TASK_NAMES, assert_same_decisions, simulate_records


@pytest.mark.parametrize("task_name", TASK_NAMES)
def test_deterministic_partner_reproduces_the_records(task_name, tmp_path):
    class RoundRobinPlayer(yoked.Player):
        def act(self, observation):
            is_legal = observation.legal
            legal_indices = (observation.trial + observation.step + 2) % is_legal.sum(axis=1)
            return (is_legal.cumsum(axis=1) > legal_indices[:, None]).argmax(axis=1)

    records = simulate_records(
        tmp_path / "original", task_name, RoundRobinPlayer(), episodes=3, seed=5
    )
    partner_records = simulate_records(
        tmp_path / "partners", task_name, RoundRobinPlayer(), yoke=records, seed=6
    )
    assert partner_records.pop("yoked_player").tolist() == records["player"].tolist()
    assert_same_decisions(partner_records.drop(columns="yoked_group"), records)


def test_partners_repeat_the_recorded_misses_and_payoffs(people, tmp_path):
    partner_records = simulate_records(tmp_path, "restless", "ucb", yoke=people)
    assert partner_records["missed"].tolist() == people["missed"].tolist()
    assert partner_records["payoff_2"].tolist() == people["payoff_2"].tolist()
    with pytest.raises(yoked.YokedError, match="nobody can play their schedule"):
        simulate_records(tmp_path, "restless", yoke=people.drop(columns="payoff_0"), id="other")


def test_partner_repeats_misses_within_a_trial_of_several_choices(tmp_path):
    class InattentivePlayer(yoked.Player):
        def act(self, observation):
            return np.where(observation.step == 2, yoked.MISS, observation.legal.argmax(axis=1))

    settings = {"games": 4}
    records = simulate_records(tmp_path / "a", "horizon", InattentivePlayer(), settings=settings)
    partner_records = simulate_records(tmp_path / "b", "horizon", yoke=tmp_path / "a")
    assert partner_records["missed"].tolist() == (records["step"] == 2).tolist()
