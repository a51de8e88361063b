"""Key presses and clicks on a virtual screen, synchronised through the session's journals."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import partial

from yoked.core.cache import get_cache_directory

from helpers import find_program, read_journal_rows, start_command, wait_for_exit, wait_until

FAST_TIMELINE = {"wait": 0.02, "outcome": 0.02, "interval": 0.02, "deadline": 60}


def format_set_options(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def format_toml(settings):
    return "".join(f"{name} = {value}\n" for name, value in settings.items())


@contextmanager
def start_display(home_directory, screen_sizes=("1024x768",)):
    """Start Xvfb, and yield its environment variables, with a new HOME for PsychoPy."""
    command = [find_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    for screen_index, size in enumerate(screen_sizes):
        command += ["-screen", str(screen_index), f"{size}x24"]
    find_program("xdotool")
    home_directory.mkdir()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            environment = {
                **os.environ,
                "DISPLAY": f":{server.stdout.readline().strip()}",
                "HOME": str(home_directory),
                "LC_ALL": "C.UTF-8",
                "YOKED_CACHE": str(get_cache_directory()),
            }
            run_xdotool(environment, "mousemove", 512, 384)
            yield environment
        finally:
            server.terminate()


def list_renderer_ids(parent_id):
    """Return the process ids of the renderers that are children of `parent_id`."""
    command = ["pgrep", "-P", str(parent_id), "-f", "launcher.py"]
    return [int(line) for line in subprocess.run(command, capture_output=True).stdout.split()]


def is_process_running(process_id):
    command = ["ps", "-o", "stat=", "-p", str(process_id)]
    state = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def run_xdotool(display, *arguments):
    return subprocess.check_output(["xdotool", *map(str, arguments)], env=display, text=True)


def read_events(output_directory, event_name):
    """Return the events named `event_name` in the complete lines of all journals."""
    entries = [
        json.loads(line)
        for path in output_directory.glob("*.jsonl")
        for line in path.read_bytes().split(b"\n")[:-1]
    ]
    return [entry for entry in entries if entry.get("event") == event_name]


def press_key_until(display, key, condition):
    def press_and_check():
        run_xdotool(display, "key", key)
        return condition()

    wait_until(press_and_check)


def start_human_process(display, output_directory, *arguments):
    # A shell makes its background jobs ignore SIGINT, which their children would inherit.
    restore_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = ["--player", "human", "--out", output_directory, *arguments]
    return start_command("run", *options, env=display, preexec_fn=restore_interrupts)


def start_session(display, output_directory, *arguments):
    """Start a session, and return its process once its first run has begun."""
    initial_run_count = len(read_events(output_directory, "run"))
    process = start_human_process(display, output_directory, *arguments)

    def has_started_run():
        assert process.poll() is None, process.stderr.read()
        run_xdotool(display, "key", "space", "sleep", 0.05)
        return len(read_events(output_directory, "run")) > initial_run_count

    wait_until(has_started_run)
    return process


def enter_actions(display, output_directory, actions):
    """Press each action's key until its row is saved; presses between trials are ignored."""

    def press_unless_saved(action, previous_row_count):
        if len(read_journal_rows(output_directory)) > previous_row_count:
            return True
        if action >= 0:
            run_xdotool(display, "key", action + 1)
        time.sleep(0.15)
        return False

    for action in actions:
        row_count = len(read_journal_rows(output_directory))
        wait_until(partial(press_unless_saved, action, row_count))


def send_random_input(display, process, xdotool_commands):
    """Run random `xdotool_commands` until `process` exits, and return its standard error."""
    rng = random.Random(0)

    def send_and_check_exit():
        run_xdotool(display, *rng.choice(xdotool_commands), "sleep", 0.01)
        return process.poll() is not None

    wait_until(send_and_check_exit, 200)
    result = wait_for_exit(process)
    assert result.returncode == 0, result.stderr
    return result.stderr
