"""The schedule of a task's phases, and the runs from which their onsets count.

Each phase is scheduled from the scheduled onset of the previous phase, never from its actual
onset, so that delays do not accumulate.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from yoked.stimuli.display import DisplayList
from yoked.stimuli.flow.controller import FIXATION_CROSS, ScreenController
from yoked.stimuli.protocol import PAUSE_KEY, STOP_KEY, Flow, Response, Screen

_MIN_LEAD_IN_SECONDS = 0.3
_MIN_FRAME_SECONDS = 1 / 240

type TimingColumns = dict[str, float]
"""The onset columns of one decision."""


@dataclass
class Phase:
    scheduled_time: float
    onset: float | None = None
    """None until the renderer reports it, and if the phase was interrupted before it appeared."""


class Timeline:
    """A run is the span from one start of the onset clock to the next.

    Parameters
    ----------
    run_event
        The entries that describe the screen in each `run` event of the journal.
    interval_seconds
        The mean time between trials, which also precedes the first trial of a run.
    run_count
        The last `clock_run` of the rows that the journal already holds.

    Attributes
    ----------
    columns
        Those of the current decision. An onset is added when the renderer reports it.
    next_phase_time
        The scheduled onset of the next phase.
    """

    def __init__(
        self,
        controller: ScreenController,
        run_event: Mapping[str, object],
        interval_seconds: float,
        run_count: int,
    ) -> None:
        self.run_count = run_count
        self.columns: TimingColumns = {}
        self.next_phase_time = 0.0
        self._controller = controller
        self._run_event = run_event
        self._interval_seconds = interval_seconds
        self._run_start_time = math.nan
        self._decision_start_time = math.nan
        self._is_decision_start = False

    @property
    def is_running(self) -> bool:
        return not math.isnan(self._run_start_time)

    def start_run(self) -> Flow[None]:
        controller = self._controller
        if controller.interrupt_key == PAUSE_KEY:
            controller.interrupt_key = None
        self._run_start_time = yield from controller.start_run()
        self.run_count += 1
        equipment = controller.display_info.to_json()
        controller.log_event(
            {"event": "run", "clock_run": self.run_count, **equipment, **self._run_event}
        )
        if controller.scanner:
            lead_in_seconds = controller.scanner.lead_in
        else:
            lead_in_seconds = max(self._interval_seconds, _MIN_LEAD_IN_SECONDS)
        self.next_phase_time = self._run_start_time + controller.scale_duration(lead_in_seconds)

    def end_run(self) -> Flow[None]:
        if self.is_running:
            yield from self._controller.end_run(self.next_phase_time)
            self._log_pulses()
            self._run_start_time = math.nan

    def handle_interrupt(self) -> Flow[None]:
        """Pause, which starts a new run, or ask whether to stop, which keeps the run's clock."""
        controller = self._controller
        controller.enqueue(Screen(None, self.next_phase_time, "pause"))
        if controller.interrupt_key == STOP_KEY:
            yield from controller.present()
            self._log_pulses()
            try:
                yield from controller.confirm_stop()
            finally:
                self._log_pulses()
            controller.enqueue(Screen([FIXATION_CROSS]))
            yield from controller.present()
            lead_in_seconds = controller.scale_duration(_MIN_LEAD_IN_SECONDS)
            self.next_phase_time = controller.last_onset + lead_in_seconds
        else:
            yield from self.end_run()
            yield from controller.show_named_page("paused")
            yield from self.start_run()

    def start_decision(self) -> None:
        """Start new `columns`. A pause or a stop can take effect before the next phase."""
        self.columns = {}
        self._is_decision_start = True
        self._decision_start_time = self.next_phase_time

    def cancel_decision(self) -> None:
        """Unschedule the phases since `start_decision`, which an interrupt has ended."""
        self.next_phase_time = self._decision_start_time

    def enqueue_phase(
        self, name: str, display_list: DisplayList, seconds: float, marker_name: str = ""
    ) -> Phase:
        """Queue a phase at its scheduled time, and schedule the next one `seconds` later."""
        phase = Phase(self.next_phase_time)
        columns = self.columns

        def record_onset(onset: float) -> None:
            phase.onset = onset
            self._add_onset(columns, name, phase.scheduled_time, onset)
            frame_seconds = max(self._controller.display_info.frame_seconds, _MIN_FRAME_SECONDS)
            late_frame_count = int(max(onset - phase.scheduled_time, 0) // frame_seconds)
            columns["dropped_frames"] = columns.get("dropped_frames", 0) + late_frame_count

        screen = Screen(
            display_list, phase.scheduled_time, marker_name or name, self._is_decision_start
        )
        self._controller.enqueue(screen, record_onset)
        self._is_decision_start = False
        self.next_phase_time += self._controller.scale_duration(seconds)
        return phase

    def schedule_after_response(self, phase: Phase, response: Response, seconds: float) -> float:
        """Schedule the next phase `seconds` after `response`, and return the response time."""
        assert phase.onset is not None
        response_time = response.time - phase.onset
        # Adding the response time to the scheduled onset keeps a late frame out of the schedule.
        delay = response_time + self._controller.scale_duration(seconds)
        self.next_phase_time = phase.scheduled_time + delay
        return response_time

    def record_wait(self, scheduled_time: float, onset: float) -> None:
        """Add the wait phase. It follows the response at once, so it never counts as late."""
        self._add_onset(self.columns, "wait", scheduled_time, onset)

    def end_decision(self, min_end_time: float, interval_seconds: float) -> None:
        """Schedule the next decision, and log this one's onsets after its last phase."""
        end_time = max(self.next_phase_time, min_end_time)
        self.next_phase_time = end_time + self._controller.scale_duration(interval_seconds)
        columns = self.columns
        end_column = {"end_planned": self.next_phase_time - self._run_start_time}

        def log_onsets() -> None:
            self._controller.log_event({"event": "shown", "of_last_row": columns | end_column})
            self._log_pulses()

        self._controller.call_when_shown(log_onsets)

    def _add_onset(
        self, columns: TimingColumns, phase_name: str, scheduled_time: float, onset: float
    ) -> None:
        column = "onset" if phase_name == "choice" else f"{phase_name}_onset"
        columns[column] = onset - self._run_start_time
        columns[f"{column}_planned"] = scheduled_time - self._run_start_time

    def _log_pulses(self) -> None:
        if pulse_times := self._controller.pop_pulse_times():
            onsets = [pulse_time - self._run_start_time for pulse_time in pulse_times]
            event = {"event": "pulses", "clock_run": self.run_count, "onsets": onsets}
            self._controller.log_event(event)
