"""The client of the remote protocol, through which a Player plays a task in another process."""

from collections.abc import Iterator
from contextlib import contextmanager

import zmq
from pydantic_core import from_json, to_json

from yoked.core.errors import YokedError
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.remote.address import check_timeout
from yoked.experiment.remote.protocol import (
    PROTOCOL_VERSION,
    Message,
    decode_observation,
    decode_outcome,
)
from yoked.experiment.remote.sockets import Socket, get_bound_address
from yoked.experiment.tasks import get_task_type


def play_remote_task(socket: Socket, player: Player, name: str, seed: int, timeout: float) -> int:
    """Play episodes until the task has none left, and return their count.

    Parameters
    ----------
    socket
        A socket from `open_agent_socket`.
    name
        The agent's name, which the task writes to its journal.
    seed
        The seed of the player's random streams.
    timeout
        The seconds to wait for each reply.
    """
    connection = _Connection(socket, timeout)
    episode_count = 0
    has_episodes_left = True
    while has_episodes_left:
        random = RandomStreams(seed, range(episode_count, episode_count + 1))
        has_episodes_left = _play_episode(connection, player, name, random)
        episode_count += 1
    return episode_count


class _Connection:
    def __init__(self, socket: Socket, timeout: float) -> None:
        check_timeout(timeout)
        timeout_ms = round(1000 * timeout)
        socket.rcvtimeo = timeout_ms
        socket.sndtimeo = timeout_ms
        self._socket = socket
        self._timeout = timeout

    def send_request(self, request: Message) -> Message:
        """Return the reply to `request`, and raise on a timeout or an error reply."""
        try:
            self._socket.send(to_json(request))
            reply_bytes = self._socket.recv()
        except zmq.Again:
            raise YokedError(
                f"the task at {get_bound_address(self._socket)} did not answer within "
                f"{self._timeout:g} s (`timeout`); is `yoked run --player zmq` running there?",
                parameter="timeout",
            ) from None
        with _translate_decoding_errors():
            reply: Message = from_json(reply_bytes)
            if reply["type"] == "error":
                raise YokedError(f"the task rejected a message: {reply['message']!r:.300}")
        return reply


def _play_episode(
    connection: _Connection, player: Player, name: str, random: RandomStreams
) -> bool:
    """Play one episode, and return whether more follow."""
    reply = connection.send_request({"type": "hello", "protocol": PROTOCOL_VERSION, "name": name})
    with _translate_decoding_errors():
        token = reply["token"]
        task = get_task_type(reply["task"]["name"]).parse(reply["task"]["settings"])
        action_count = task.actions
        history = [
            (decode_observation(entry, action_count), decode_outcome(entry))
            for entry in reply["history"]
        ]
    player.start(task, random)
    individual = player.get_individual(random.episodes.start)
    for observation, outcome in history:
        player.replay_decision(observation, outcome)
    is_first_action = True
    while reply["type"] != "end":
        with _translate_decoding_errors():
            observation = decode_observation(reply, action_count)
            sequence_number = reply["seq"]
        action = player.act(observation).item()
        request = {"type": "action", "token": token, "seq": sequence_number, "action": action}
        if is_first_action:
            request["individual"] = individual
            is_first_action = False
        reply = connection.send_request(request)
        with _translate_decoding_errors():
            outcome = decode_outcome(reply)
        player.observe(outcome)
    player.finish()
    return bool(reply.get("episodes_left"))


@contextmanager
def _translate_decoding_errors() -> Iterator[None]:
    """Convert the exceptions that a malformed reply causes to `YokedError`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise YokedError(
            f"the task's reply does not follow protocol {PROTOCOL_VERSION}: {error!r:.200}"
        ) from None
