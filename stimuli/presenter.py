"""The presentation of a session in the PsychoPy window."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.data.storage.journal import JournalContents, read_journal
from yoked.experiment.player import Player
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.session.runner import SessionRunner
from yoked.experiment.session.study import Study
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.session import SessionFlow
from yoked.stimuli.protocol import DisplayInfo, Renderer, RendererConfig, run_flow
from yoked.stimuli.texts import Texts
lazy from yoked.stimuli.renderers.psychopy.client import open_window

logger = get_logger(__name__)

_MIN_SPEED = 0.1
_MAX_SPEED = 1000


def present_session(
    runner: SessionRunner, agents: Mapping[str, Player], speed: float | None
) -> None:
    """Open a window, play the unfinished blocks of `runner`, and log a summary.

    Parameters
    ----------
    agents
        The player to watch in each task, by the task's name. Empty for a person.
    speed
        The factor by which a watched session is accelerated; None for a person.
    """
    presentations = [block.presentation for block in runner.blocks]
    if runner.answers:
        presentations.append(runner.config.presentation)
    with open_screen(runner.config.study, presentations, speed) as (renderer, controller):
        runner.write_headers()
        try:
            run_flow(SessionFlow(runner, controller, agents).present_blocks(), renderer)
        finally:
            _log_summary(runner, renderer.display_info)


@contextmanager
def open_screen(
    study: Study, presentations: Sequence[Presentation], speed: float | None
) -> Iterator[tuple[Renderer, ScreenController]]:
    """Open one window for all `presentations`, with the ports of `study`."""
    if speed is not None and not _MIN_SPEED <= speed <= _MAX_SPEED:
        raise YokedError(
            f"`speed` must be from {_MIN_SPEED} to {_MAX_SPEED}, not {speed}", parameter="speed"
        )
    texts = Texts(study.language, study.texts)
    config = RendererConfig(
        is_fullscreen=presentations[0].fullscreen,
        monitor_number=presentations[0].monitor,
        is_mouse_visible=any(presentation.mouse for presentation in presentations),
        trigger_key=study.scanner.trigger if study.scanner else None,
        marker_ports=study.markers,
    )
    with open_window(config) as renderer:
        yield renderer, ScreenController(renderer.display_info, texts, study.scanner, speed)


def _log_summary(runner: SessionRunner, display_info: DisplayInfo) -> None:
    """Log the figures that the experimenter should check before the participant leaves."""
    logger.info(
        f"Screen {display_info.width}×{display_info.height} at {display_info.refresh_rate:g} Hz; "
        f"keyboard {display_info.keyboard_backend}."
    )
    has_scanner = runner.config.study.scanner is not None
    for recorder in runner.recorders:
        contents = read_journal(recorder.journal.path)
        if contents.rows:
            summary = _summarize_journal(contents, has_scanner)
            logger.info(f"{recorder.journal.path.stem}: {summary}")


def _summarize_journal(contents: JournalContents, has_scanner: bool) -> str:
    rows = contents.rows
    miss_count = sum(row["missed"] for row in rows)
    late_count = sum(row["dropped_frames"] > 0 for row in rows)
    clauses = [f"{len(rows)} decisions, {miss_count} missed, {late_count} with dropped frames"]
    if has_scanner:
        pulse_count = sum(len(event.get("onsets", ())) for event in contents.events)
        clauses.append(f"{pulse_count} scanner pulses")
    if focus_loss_count := sum(event["event"] == "focus_lost" for event in contents.events):
        clauses.append(f"focus lost ×{focus_loss_count}")
    clauses += [
        f"quiz {'passed' if event['passed'] else 'FAILED'} at attempt {event['attempts']}"
        for event in contents.events
        if event["event"] == "quiz"
    ]
    key_counts = Counter(row["key"] for row in rows if row["key"])
    key_summary = ", ".join(f"{key} ×{count}" for key, count in sorted(key_counts.items()))
    clauses.append(f"keys: {key_summary or 'none'}")
    return "; ".join(clauses)
