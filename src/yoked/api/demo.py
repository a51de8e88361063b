"""`yoked demo`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
lazy import tempfile

lazy import pandas as pd

from yoked.api.options import (
    Option,
    OutputDirectoryOption,
    Syntax,
    document_parameters,
)
from yoked.core.errors import YokedError
lazy from yoked.api.compare import compare
lazy from yoked.api.fit import fit
lazy from yoked.api.players import resolve_player
lazy from yoked.core.logs import get_logger
lazy from yoked.data.loading import Records, load
lazy from yoked.data.storage import journal
lazy from yoked.experiment.player import Player
lazy from yoked.experiment.remote.server import RemotePlayer
lazy from yoked.experiment.remote.sockets import get_bound_address, open_task_socket
lazy from yoked.experiment.session.config import SessionConfig
lazy from yoked.experiment.session.runner import open_session
lazy from yoked.experiment.session.study import Study
lazy from yoked.modeling.analysis.comparison import Comparison

_AGENT_NAMES_BY_GROUP = {"networks": "rnn", "kalman-agents": "model:kalman+EDP"}
_EPISODE_COUNT = 10
_MODELS = ("kalman+EDP", "kalman+DP")
_SEED = 0
_STARTUP_TIMEOUT_SECONDS = 120


@document_parameters
def demo(
    out: OutputDirectoryOption = "yoked-demo",
    *,
    people: Annotated[
        Records | None,
        Option("Add records of real people.", metavar="RECORDS", syntax=Syntax.PATHS),
    ] = None,
) -> Comparison:
    """Let agents play, fit them, and write a report.

    Networks and Kalman agents play over ZeroMQ. A second run reuses what the first one finished.
    """
    output_directory = Path(out)
    human_records = [load(people)] if people else []
    journal_paths = [
        _record_group(group, agent_name, output_directory / "records")
        for group, agent_name in _AGENT_NAMES_BY_GROUP.items()
    ]
    records: list[pd.DataFrame | Path] = [*human_records, *journal_paths]
    fits = fit(records, model=_MODELS, out=output_directory / "fits", seed=_SEED)
    return compare(fits.select_latest(), out=output_directory)


def _record_group(group: str, agent_name: str, output_directory: Path) -> Path:
    """Start or resume the session of one group, and return the path of its journal."""
    config = SessionConfig(
        study=Study().select_task("restless"),
        player=resolve_player("zmq"),
        output_directory=output_directory,
        id=group,
        group=group,
        episodes_per_block=_EPISODE_COUNT,
        seed=_SEED,
    )
    path = config.make_path(config.blocks[0], journal.SUFFIX)
    player_types = {"restless": RemotePlayer.player_type}
    with open_session(config, player_types, resume=path.exists()) as runner:
        if not runner.is_complete:
            logger = get_logger(__name__)
            logger.info(f"{agent_name} plays {_EPISODE_COUNT} episodes from its own process.")
            with _start_agent_process(agent_name, runner.remaining_episode_count) as remote_player:
                runner.play_blocks({"restless": remote_player})
    return path


@contextmanager
def _start_agent_process(agent_name: str, episode_count: int) -> Iterator[Player]:
    """Run `yoked agent` in a subprocess, and yield the player that is connected to it."""
    with (
        open_task_socket("tcp://127.0.0.1:*", None) as socket,
        tempfile.TemporaryFile() as output_file,
    ):
        # -P keeps a directory named yoked in the working directory from shadowing the package.
        command = [sys.executable, "-P", "-m", "yoked", "agent", agent_name]
        command += ["--seed", str(_SEED), "--connect", get_bound_address(socket)]
        process = subprocess.Popen(command, stdout=output_file, stderr=output_file)

        def raise_if_exited() -> None:
            if process.poll() is not None:
                output_file.seek(0)
                output = output_file.read().decode(errors="replace")
                last_line = output.strip().rpartition("\n")[2]
                raise YokedError(f"the agent {agent_name} stopped early: {last_line}")

        try:
            yield RemotePlayer(socket, episode_count, _STARTUP_TIMEOUT_SECONDS, raise_if_exited)
        finally:
            process.kill()
            process.wait()
