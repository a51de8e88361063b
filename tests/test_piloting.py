"""Pilots with one agent per task, and the expected duration of a study."""

import pytest

import yoked
from yoked.agents.heuristics import RandomPlayer
from yoked.stimuli import duration

from helpers import assert_same_decisions
from scripted_renderer import ScriptedRenderer, press_space_or_first_key
from study_files import StudyDirectory, format_block

TWO_TASKS = f"[settings]\ntrials = 8\n{format_block()}{format_block(task='beads')}"


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    return StudyDirectory(tmp_path, monkeypatch)


@pytest.mark.parametrize("watch", [False, True])
def test_each_task_has_its_agent_and_that_agent_s_settings(watch, study_directory):
    def run_pilot(player, **options):
        study_directory.output_directory = study_directory.path / str(len(pilots))
        pilots.append(study_directory.run_session(TWO_TASKS, player=player, seed=1, **options))
        return pilots[-1]

    pilots = []
    records = run_pilot("restless=ucb, beads=optimal", settings={"bonus": 100}, watch=watch)
    player_types = records.groupby("task")["kind"].first().to_dict()
    assert player_types == {"restless": "heuristic", "beads": "optimal"}
    # With such a bonus, the agent takes the arm that it has not seen for longest.
    assert records.query("task == 'restless'")["action"].value_counts().tolist() == [2] * 4
    expected = run_pilot({"restless": RandomPlayer(), "beads": "optimal"})
    assert_same_decisions(records.query("task == 'beads'"), expected.query("task == 'beads'"))


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"player": "ucb"}, r"ucb cannot play block 2 \(beads\).*restless=AGENT,beads=AGENT"),
        ({"player": "restless=gittins,beads=random"}, "gittins cannot play block 1"),
        ({"player": "restless=ucb"}, "no agent for beads"),
        ({"player": "restless=ucb,beeds=random"}, "did you mean 'beads'"),
        ({"player": "restless=ucb,beads=human"}, "replace beads=human"),
        ({"player": "restless=ucb,restless=random"}, "two agents for restless"),
        ({"player": "restless=ucb,beads=random", "settings": {"bonos": 1}}, "'bonus'"),
    ],
)
def test_unplayable_block_raises_before_any_output(options, message, watch, study_directory):
    renderer = ScriptedRenderer()
    with pytest.raises(yoked.YokedError, match=message):
        study_directory.run_session(TWO_TASKS, renderer, watch=watch, **options)
    assert not study_directory.output_directory.exists()
    assert not renderer.steps


def test_check_leaves_a_user_s_agent_unchanged(study_directory):
    class CountingPlayer(RandomPlayer):
        decision_count = 0

        def policy(self, observation):
            self.decision_count += 1
            return super().policy(observation)

    player = CountingPlayer()
    assert len(study_directory.run_session(TWO_TASKS, player=player)) == player.decision_count


def estimate_seconds(study_directory, study_text):
    study_directory.study_path.write_text(study_text)
    (row,) = yoked.estimate_durations(study_directory.study_path).itertuples()
    return row.pages * 60, row.practice * 60, row.trials * 60


def test_duration_follows_from_the_timeline(study_directory):
    settings = 'settings = { timeline = "daw2006", jitter = "none", trials = 200 }'
    _, practice_seconds, trial_seconds = estimate_seconds(
        study_directory, f"{format_block(practice=10)}{settings}"
    )
    # A trial takes 6 s, and 2 s precede and follow it. One page precedes the first run.
    assert 0 < practice_seconds - (10 * 8 + 2) < 15
    assert trial_seconds - practice_seconds == pytest.approx(190 * 8 + 30 + 2)


@pytest.mark.parametrize(
    "block",
    [
        f"{format_block(practice=5, episodes=2)}settings = {{ trials = 20, confidence = 3 }}",
        f"{format_block(task='bandit', episodes=7)}settings = {{ horizon = 6, break_every = 4 }}",
        f"{format_block(task='beads')}settings = {{ trials = 5, max_draws = 1, estimate = true }}",
        f"{format_block(task='patch')}settings = {{ block_seconds = 200 }}",
        f"[scanner]\nemulate = 1.5\ndummies = 4\n{format_block()}settings = {{ trials = 10 }}",
    ],
)
def test_duration_matches_a_scripted_session(block, study_directory, monkeypatch):
    """The assumed times of pages, breaks and ratings are set to the renderer's response time."""
    response_time = duration.RESPONSE_SECONDS
    monkeypatch.setattr(duration, "RATING_SECONDS", response_time)
    monkeypatch.setattr(duration, "BREAK_SECONDS", response_time)
    monkeypatch.setattr(duration, "_estimate_text_seconds", lambda text: response_time)
    renderer = ScriptedRenderer(press_space_or_first_key, response_time)
    study_directory.run_session(block, renderer)
    assert sum(estimate_seconds(study_directory, block)) == pytest.approx(renderer.time, rel=0.05)
