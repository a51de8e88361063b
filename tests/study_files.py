"""Study files for sessions on a scripted renderer."""

import json

import yoked
from yoked.data.storage.journal import read_journal

from scripted_renderer import ScriptedRenderer

FAST_SETTINGS = "[settings]\nwait = 0.03\noutcome = 0.03\ninterval = 0.04\n"


class StudyDirectory:
    """A directory with three schedules, each named after the constant payoff of its first arm."""

    def __init__(self, path, monkeypatch):
        self.path = path
        self.study_path = path / "study.toml"
        self.output_directory = path / "out"
        self._monkeypatch = monkeypatch
        for payoff in (20, 40, 60):
            (path / f"{payoff}.csv").write_text("a,b\n" + f"{payoff},50\n" * 3)

    def run_session(self, study_text, renderer=None, **options):
        """Run `study_text`, by default with participant 00, and return all records."""
        (renderer or ScriptedRenderer()).install(self._monkeypatch)
        self.study_path.write_text(study_text)
        options = {"player": "human", "id": "00", **options}
        yoked.run(config=self.study_path, out=self.output_directory, **options)
        return yoked.load(self.output_directory)

    def read_events(self, event_name):
        """Return the events named `event_name` in the journals of all tasks."""
        paths = sorted(self.output_directory.glob("*.jsonl"))
        events = [event for path in paths for event in read_journal(path).events]
        return [event for event in events if event["event"] == event_name]


def format_block(*payoffs, **keys):
    """Return a `[[blocks]]` table that lists the schedules named after `payoffs`."""
    schedule_names = [f"{payoff}.csv" for payoff in payoffs]
    table = {"task": "restless", "schedules": schedule_names, **keys}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in table.items()]
    return "[[blocks]]\n" + "".join(lines)


def list_played_schedules(records):
    """Return the first arm's payoff in each episode, which identifies the schedule."""
    return records.query("trial == 0")["payoff_0"].tolist()
