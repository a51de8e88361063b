"""The playback of recorded sessions on the screen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.data.schema import SESSION_COLUMNS
from yoked.data.storage import journal
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.replay import RecordedPlayer
from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.study import Study
from yoked.experiment.task import Task
from yoked.experiment.tasks import parse_recorded_task
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.trials import TrialFlow
from yoked.stimuli.presenter import open_screen
from yoked.stimuli.protocol import Flow, run_flow
from yoked.stimuli.scenes import create_scene


@dataclass(frozen=True)
class _StoredScreen:
    """The screen settings in a journal. The defaults apply to records from other sources."""

    presentation_values: Mapping[str, Any] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    seed: int = 0


@dataclass(frozen=True)
class _RecordedSession:
    task: Task
    presentation: Presentation
    layout: Layout
    seed: int
    records: pd.DataFrame


def play_back_records(
    records: pd.DataFrame, paths: Iterable[Path], overrides: Mapping[str, Any], speed: float
) -> None:
    """Open a window and show every decision in `records`.

    Parameters
    ----------
    paths
        The files of `records`. Journals among them provide their timeline, layout and seed.
    overrides
        Settings of `Presentation` that take precedence over the stored ones.
    """
    sessions = _split_sessions(records, paths, overrides)
    presentations = [session.presentation for session in sessions]
    with open_screen(Study(), presentations, speed) as (renderer, controller):
        for session in sessions:
            run_flow(_show_session(controller, session), renderer)


def _split_sessions(
    records: pd.DataFrame, paths: Iterable[Path], overrides: Mapping[str, Any]
) -> list[_RecordedSession]:
    screens = _read_screens(paths)
    override_values = Presentation.expand_preset(overrides)
    sessions = []
    for labels, session_records in records.groupby([*SESSION_COLUMNS, "settings"], sort=False):
        screen = screens.get(labels[:-1], _StoredScreen())
        task_name, task_settings = labels[-2:]
        task = parse_recorded_task(str(task_name), str(task_settings))
        presentation = Presentation.parse({**screen.presentation_values, **override_values})
        sessions.append(
            _RecordedSession(task, presentation, screen.layout, screen.seed, session_records)
        )
    return sessions


def _read_screens(paths: Iterable[Path]) -> dict[tuple[Any, ...], _StoredScreen]:
    """Return the screen settings of each journal, by the values of `SESSION_COLUMNS`."""
    screens = {}
    for path in paths:
        if path.suffix != journal.SUFFIX:
            continue
        contents = journal.read_journal(path)
        if not contents.rows:
            continue
        labels = contents.header["shared"] | contents.rows[0]
        run_event = next((event for event in contents.events if event["event"] == "run"), {})
        screens[tuple(labels[column] for column in SESSION_COLUMNS)] = _StoredScreen(
            presentation_values=run_event.get("presentation", {}),
            layout=Layout.from_json(run_event.get("layout", {})),
            seed=contents.header["seed"],
        )
    return screens


def _show_session(controller: ScreenController, session: _RecordedSession) -> Flow[None]:
    scene = create_scene(controller.texts, session.task, session.presentation, session.layout)
    score = 0.0
    for episode_index, (_, episode_records) in enumerate(session.records.groupby("episode")):
        recorded_player = RecordedPlayer(session.task, episode_records)
        trials = TrialFlow(controller, scene, recorded_player, score=score)
        trials.start(RandomStreams(session.seed, range(episode_index, episode_index + 1)))
        for observation, outcome in recorded_player.iterate_decisions():
            yield from trials.choose(observation)
            yield from trials.show_outcome(outcome)
        yield from trials.finish()
        score += episode_records["reward"].sum()
