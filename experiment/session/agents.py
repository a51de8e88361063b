"""The agents of a session: one for each task, checked against every block before any plays."""

import copy
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.experiment.loop import EpisodeBatch
from yoked.experiment.player import Player
from yoked.experiment.player_spec import ResolvedPlayer
from yoked.experiment.randomness import RandomStreams, draw_episodes
from yoked.experiment.session.config import SessionConfig
from yoked.experiment.session.planning import resolve_block_task
from yoked.experiment.session.study import ResolvedBlock
from yoked.experiment.task import Task


@contextmanager
def open_agents(config: SessionConfig) -> Iterator[dict[str, Player]]:
    """Build the agent of each task, by the task's name. The player must run in this process."""
    agents = _build_agents(config)
    with ExitStack() as exit_stack:
        for agent in _list_distinct_agents(agents):
            exit_stack.enter_context(closing(agent))
        yield agents


def check_agents(config: SessionConfig, agents: Mapping[str, Player]) -> None:
    """Raise unless the agents can take the first decision of each block, and of its practice.

    Copies of `agents` play, so that the check changes no record.
    """
    for block in config.blocks:
        tasks = [resolve_block_task(config, block)]
        if block.block.practice and config.screen:
            tasks.append(tasks[0].with_practice_length(block.block.practice))
        try:
            agent_copy = copy.deepcopy(agents[block.block.task])
        except TypeError, copy.Error, RuntimeError:
            # A user's agent that holds a socket or a lock has no copy.
            continue
        try:
            for task in tasks:
                _take_first_decision(agent_copy, task)
        except YokedError as error:
            raise _make_block_error(config, block, error) from None


def _take_first_decision(agent: Player, task: Task) -> None:
    batch = EpisodeBatch(task, draw_episodes(task, 0, range(1)))
    # The agent repeats any warning when it plays the block.
    disabled_level = logging.root.manager.disable
    logging.disable(max(logging.WARNING, disabled_level))
    try:
        agent.log_event = lambda event: None
        agent.start(task, RandomStreams(0, range(1)))
        agent.act(batch.observe())
    finally:
        logging.disable(disabled_level)


def _make_block_error(config: SessionConfig, block: ResolvedBlock, error: YokedError) -> YokedError:
    if len(config.study.blocks) == 1:
        return error
    task_name = block.block.task
    player = config.player.task_players.get(task_name, config.player)
    message = f"{player.name} cannot play block {block.number} ({task_name}): {error}"
    task_names = config.task_names
    if len(task_names) > 1 and not config.player.task_players:
        example = ",".join(f"{name}=AGENT" for name in task_names)
        return YokedError(f"{message}; `player` also takes {example}", parameter="player")
    return YokedError(message, error.parameter)


def _build_agents(config: SessionConfig) -> dict[str, Player]:
    player = config.player
    task_names = config.task_names
    player_values = config.routed_settings.player_values
    if not player.task_players:
        return dict.fromkeys(task_names, player.build_player(player_values, *config.task_types[:1]))
    _check_task_names(config)
    return {
        task_name: player.task_players[task_name].build_player(
            _select_values(player_values, player, task_name), *config.task_types
        )
        for task_name in task_names
    }


def _select_values(
    values: Mapping[str, Any], player: ResolvedPlayer, task_name: str
) -> dict[str, Any]:
    """Return the `values` for the agent of `task_name`: all but those that only others take."""
    agent = player.task_players[task_name]

    def list_recipients(setting_name: str) -> list[ResolvedPlayer]:
        candidates = list(player.task_players.values())
        declaring_agents = [
            candidate
            for candidate in candidates
            if (settings_type := candidate.spec.settings_type)
            and setting_name in settings_type.list_setting_names()
        ]
        # The factory of an agent without a `settings_type` validates its settings itself.
        untyped_agents = [candidate for candidate in candidates if not candidate.spec.settings_type]
        return declaring_agents or untyped_agents or candidates

    return {name: value for name, value in values.items() if agent in list_recipients(name)}


def _check_task_names(config: SessionConfig) -> None:
    task_players = config.player.task_players
    valid_names = dict.fromkeys(block.task for block in config.study.blocks)
    for task_name in task_players:
        if task_name not in valid_names:
            raise make_unknown_name_error("task of this study", task_name, valid_names)
    if missing_names := [name for name in config.task_names if name not in task_players]:
        raise YokedError(
            f"`player` names no agent for {format_list(missing_names)}; add "
            f"{missing_names[0]}=optimal, for example",
            parameter="player",
        )


def _list_distinct_agents(agents: Mapping[str, Player]) -> list[Player]:
    return list({id(agent): agent for agent in agents.values()}.values())
