"""`yoked run`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

lazy import pandas as pd

from yoked.api.options import (
    AGENT_NAMES,
    TASK_NAMES,
    Argument,
    ConfigOption,
    KeysOption,
    Option,
    OptionalSeedOption,
    SettingValues,
    SpeedOption,
    Syntax,
    TimeoutOption,
    document_parameters,
    make_settings_option,
)
from yoked.core.errors import YokedError
from yoked.experiment.remote.address import DEFAULT_ADDRESS, DEFAULT_TIMEOUT
lazy from yoked.api.players import resolve_session_player
lazy from yoked.core.files import PathLike
lazy from yoked.core.logs import get_logger
lazy from yoked.data.loading import Records, load_one_task
lazy from yoked.experiment.player import Player
lazy from yoked.experiment.randomness import resolve_seed
lazy from yoked.experiment.remote.server import RemotePlayer
lazy from yoked.experiment.remote.sockets import get_bound_address, open_task_socket
lazy from yoked.experiment.session.agents import check_agents, open_agents
lazy from yoked.experiment.session.config import SessionConfig
lazy from yoked.experiment.session.forms import ConsentRefusedError
lazy from yoked.experiment.session.planning import log_schedules
lazy from yoked.experiment.session.runner import open_session
lazy from yoked.experiment.session.simulation import simulate_session, simulate_yoked_session
lazy from yoked.experiment.session.study import Study
lazy from yoked.experiment.session.visit_history import prepare_visit
lazy from yoked.stimuli.presenter import present_session
lazy from yoked.stimuli.screen_spec import WindowScreenSpec, check_texts


class _RemoteOptions(NamedTuple):
    address: str
    timeout: float
    key_directory: Path | None


@document_parameters
def run(
    task: Annotated[
        str | None, Argument(f"{TASK_NAMES}; optional if the study file has blocks.")
    ] = None,
    *,
    player: Annotated[
        str | Player | Mapping[str, str | Player],
        Option(
            f"human, zmq, {AGENT_NAMES}. For one agent per task, as in restless=rnn,beads=optimal.",
            python_help="Also a Player, or a mapping from task names to agents.",
        ),
    ],
    out: Annotated[
        PathLike,
        Option(
            "The directory to write to.", metavar="DIR", syntax=Syntax.PATH, cli_default="records"
        ),
    ],
    id: Annotated[str | None, Option("The player's id.")] = None,
    group: Annotated[
        str | None, Option("The player's group; by default the type of player.")
    ] = None,
    condition: Annotated[str, Option("Distinguishes several sessions under one id.")] = "",
    visit: Annotated[
        int | None, Option("The number of the visit, if the study file has visits.", metavar="N")
    ] = None,
    allow_missing_visits: Annotated[
        bool, Option("Start a visit although an earlier one was missed or is stored elsewhere.")
    ] = False,
    individual: Annotated[str | None, Option("Links several ids to one person.")] = None,
    episodes: Annotated[
        int | None, Option("A person plays them all; an agent plays as that many players.")
    ] = None,
    seed: OptionalSeedOption = None,
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task and the player.")
    ] = None,
    schedule: Annotated[
        PathLike | Sequence[PathLike],
        Option(
            "Payoffs to play instead of generated walks; episodes cycle through several files.",
            metavar="CSV",
            syntax=Syntax.PATHS,
        ),
    ] = (),
    shuffle_arms: Annotated[bool, Option("Shuffle a schedule's arms in each episode.")] = False,
    config: ConfigOption = None,
    yoke: Annotated[
        Records | None,
        Option(
            "Play every episode of these records again, on the same schedule.",
            metavar="RECORDS",
            syntax=Syntax.PATHS,
        ),
    ] = None,
    watch: Annotated[bool, Option("Show the agent on the participant's screen.")] = False,
    speed: SpeedOption = 1.0,
    resume: Annotated[
        bool,
        Option(
            "Continue a human, zmq or watched session, with its original schedule and settings."
        ),
    ] = False,
    bind: Annotated[
        str, Option("The address that zmq listens on.", metavar="ADDRESS")
    ] = DEFAULT_ADDRESS,
    timeout: TimeoutOption = DEFAULT_TIMEOUT,
    keys: KeysOption = None,
) -> Path:
    """Let a person or an agent play a task.

    Returns
    -------
    Path
        The file of records, or their directory if the study writes several files.
    """
    resolved_player = resolve_session_player(player)
    is_human = resolved_player.spec.is_human
    is_live = watch or resolved_player.spec.needs_journal
    schedule_paths = [schedule] if isinstance(schedule, str | os.PathLike) else list(schedule or ())
    yoked_records = None
    if yoke is not None:
        if is_live or config or schedule_paths:
            raise YokedError(
                "`yoke` takes its schedules from the records, for an agent in this process",
                parameter="yoke",
            )
        yoked_records = load_one_task(yoke, task, "its name after `run`")
        task = task or yoked_records["task"].iloc[0]
    if watch and is_human:
        raise YokedError(
            "`watch` shows an agent; a person always plays on the screen", parameter="watch"
        )
    study = Study.from_file(Path(config)) if config else Study()
    check_texts(study)
    session_config = SessionConfig(
        study=study.select_task(task),
        player=resolved_player,
        output_directory=Path(out),
        has_study_file=config is not None,
        screen=WindowScreenSpec() if watch or is_human else None,
        id=resolved_player.label if id is None and is_live else id,
        group=group,
        condition=condition,
        visit=visit,
        individual=individual,
        episodes_per_block=episodes,
        # A resumed session takes its seed from the journal.
        seed=seed if is_live else resolve_seed(seed),
        settings=settings or {},
        schedule_paths=schedule_paths,
        shuffle_arms=shuffle_arms,
    )
    if is_human and visit and id is None:
        raise YokedError(
            "a study with visits needs the participant's `id`, whose number selects the allocation",
            parameter="id",
        )
    if not session_config.sequence:
        raise YokedError(
            "this session has only forms, which an agent skips without `watch`", parameter="watch"
        )
    if is_live:
        if not resume:
            session_config = prepare_visit(
                session_config, allow_missing_visits=allow_missing_visits
            )
        remote_options = _RemoteOptions(bind, timeout, Path(keys) if keys else None)
        paths = _run_live(session_config, resume, speed if watch else None, remote_options)
    elif resume:
        raise YokedError(
            "only human and zmq sessions resume; an agent repeats from its `seed`", parameter="seed"
        )
    else:
        paths = _run_simulation(session_config, yoked_records)
    return paths[0] if len(paths) == 1 else Path(out)


def _run_simulation(config: SessionConfig, yoked_records: pd.DataFrame | None) -> list[Path]:
    with open_agents(config) as agents:
        if yoked_records is not None:
            (agent,) = agents.values()
            return [simulate_yoked_session(config, agent, yoked_records)]
        # A single file is written atomically, so an error in its block leaves nothing.
        if len(config.list_record_files()) > 1:
            check_agents(config, agents)
        return simulate_session(config, agents)


def _run_live(
    config: SessionConfig, resume: bool, speed: float | None, remote_options: _RemoteOptions
) -> list[Path]:
    """Play a session that is recorded in journals, and return their paths; none without consent."""
    logger = get_logger(__name__)
    spec = config.player.spec
    with ExitStack() as exit_stack:
        agents: Mapping[str, Player] = {}
        if spec.needs_journal:
            player_types = dict.fromkeys(config.task_names, "remote" if spec.is_remote else "human")
        else:
            agents = exit_stack.enter_context(open_agents(config))
            player_types = {task_name: agent.player_type for task_name, agent in agents.items()}
            if not resume:
                check_agents(config, agents)
        runner = exit_stack.enter_context(open_session(config, player_types, resume=resume))
        paths = runner.paths
        if runner.is_complete:
            logger.info(f"{paths[0]} is already complete.")
        else:
            if spec.is_remote:
                episode_count = runner.remaining_episode_count
                agent = exit_stack.enter_context(_open_remote_player(remote_options, episode_count))
                agents = dict.fromkeys(config.task_names, agent)
            if config.visit:
                logger.info(f"Participant {config.record_id}, visit {config.visit}.")
            log_schedules(recorder.plan for recorder in runner.recorders)
            try:
                if config.screen:
                    present_session(runner, agents, speed)
                else:
                    runner.play_blocks(agents)
            except ConsentRefusedError:
                runner.discard()
                logger.warning("The participant refused consent, so nothing was recorded.")
                return []
        if config.study.payment and config.screen:
            logger.info(f"Payment: {runner.compute_payment():.2f} {config.study.payment.currency}")
    return paths


@contextmanager
def _open_remote_player(options: _RemoteOptions, episode_count: int) -> Iterator[Player]:
    with open_task_socket(options.address, options.key_directory) as socket:
        remote_player = RemotePlayer(socket, episode_count, options.timeout)
        get_logger(__name__).info(f"Waiting for an agent at {get_bound_address(socket)}")
        yield remote_player
