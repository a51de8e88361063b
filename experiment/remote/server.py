"""The server of the remote protocol: a Player whose actions come from another process."""

import secrets
import time
from collections.abc import Callable

import numpy as np
import zmq
from pydantic_core import to_json

from yoked.core.errors import YokedError
from yoked.data.schema import MISS
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.remote.address import check_timeout
from yoked.experiment.remote.protocol import (
    PROTOCOL_VERSION,
    ActionRequest,
    HelloRequest,
    InvalidRequestError,
    Message,
    Request,
    encode_observation,
    encode_outcome,
    parse_request,
)
from yoked.experiment.remote.sockets import Socket
from yoked.experiment.task import Ints, Observation, Outcome, Task

_POLL_INTERVAL_MS = 200


class RemotePlayer(Player):
    """Serves one episode at a time, each of which starts with a `hello` request.

    The reply to an action is sent by the next call of `act` or `finish`, so only after the
    action's row has been saved.

    Parameters
    ----------
    socket
        A socket from `open_task_socket`.
    episode_count
        The number of episodes that remain to be played.
    timeout
        The seconds to wait for each valid request.
    on_idle
        Called after each poll interval without a request. It may raise to stop waiting.
    """

    player_type = "remote"

    def __init__(
        self,
        socket: Socket,
        episode_count: int,
        timeout: float,
        on_idle: Callable[[], None] = lambda: None,
    ) -> None:
        check_timeout(timeout)
        socket.rcvtimeo = _POLL_INTERVAL_MS
        self._socket = socket
        self._remaining_episode_count = episode_count
        self._timeout = timeout
        self._on_idle = on_idle
        self._reply_envelope: list[bytes] = []
        """The routing frames of the last accepted request. The first identifies its sender."""
        self._last_action_key: tuple[str, int] | None = None
        """The token and `seq` of the last accepted request, if that was an action."""
        self._last_reply = b""

    def start(self, task: Task, random: RandomStreams) -> None:
        super().start(task, random)
        self._hello: HelloRequest | None = None
        self._history: list[Message] = []
        self._token = secrets.token_hex(16)
        self._sequence_number = 0
        self._individual: str | None = None

    def replay_decision(self, observation: Observation, outcome: Outcome) -> None:
        self._history.append(encode_observation(observation) | encode_outcome(outcome))
        self._sequence_number += 1

    def act(self, observation: Observation) -> Ints:
        observation_fields = {"seq": self._sequence_number, **encode_observation(observation)}
        self._legal_actions = observation_fields["legal"]
        if self._hello:
            self._send_reply({"type": "observation", **self._outcome_fields, **observation_fields})
        else:
            self._perform_handshake(observation_fields)
        request = self._receive_request()
        assert isinstance(request, ActionRequest)
        self._last_action_key = (self._token, self._sequence_number)
        self._individual = self._individual or request.individual
        self._sequence_number += 1
        return np.array([request.action])

    def observe(self, outcome: Outcome) -> None:
        self._outcome_fields = encode_outcome(outcome)

    def finish(self) -> None:
        self._remaining_episode_count -= 1
        self._send_reply(
            {"type": "end", **self._outcome_fields, "episodes_left": self._remaining_episode_count}
        )

    def get_individual(self, episode: int) -> str | None:
        return self._individual

    def _perform_handshake(self, observation_fields: Message) -> None:
        """Wait for a `hello`, and reply with a `welcome` that holds the first observation."""
        hello = self._receive_request()
        assert isinstance(hello, HelloRequest)
        self._hello = hello
        self._hello_sender_id = self._reply_envelope[0]
        self._last_action_key = None
        self.log_event({"event": "hello", "name": hello.name})
        task = self.task
        self._send_reply(
            {
                "type": "welcome",
                "protocol": PROTOCOL_VERSION,
                "token": self._token,
                "task": {"name": task.name, "actions": task.actions, "settings": task.model_dump()},
                "episode": self.random.episodes.start,
                "history": self._history,
                **observation_fields,
            }
        )

    def _send_reply(self, message: Message) -> None:
        self._last_reply = to_json(message, inf_nan_mode="null")
        self._socket.send_multipart([*self._reply_envelope, self._last_reply])

    def _receive_request(self) -> Request:
        """Return the next valid request.

        Duplicate and invalid requests get their replies here, and do not extend the deadline.
        """
        deadline = time.monotonic() + self._timeout
        rejection_reason = None
        while time.monotonic() < deadline:
            try:
                frames = self._socket.recv_multipart()
            except zmq.Again:
                self._on_idle()
                continue
            envelope, body = _split_envelope(frames)
            try:
                request = parse_request(body)
                if not self._is_duplicate(request, envelope[0]):
                    self._check_request(request)
                    self._reply_envelope = envelope
                    return request
                reply = self._last_reply
            except InvalidRequestError as error:
                rejection_reason = str(error)
                reply = to_json({"type": "error", "message": rejection_reason})
            self._socket.send_multipart([*envelope, reply])
        raise self._make_timeout_error(rejection_reason)

    def _is_duplicate(self, request: Request, sender_id: bytes) -> bool:
        """Return whether `request` repeats the last accepted request."""
        if isinstance(request, ActionRequest):
            return (request.token, request.seq) == self._last_action_key
        return (
            request == self._hello
            and self._last_action_key is None
            and sender_id == self._hello_sender_id
        )

    def _check_request(self, request: Request) -> None:
        """Raise `InvalidRequestError` unless `request` is valid in the current state."""
        if isinstance(request, HelloRequest):
            if request.protocol != PROTOCOL_VERSION:
                raise InvalidRequestError(f"this task speaks protocol {PROTOCOL_VERSION} only")
            if self._hello:
                raise InvalidRequestError("an agent is already playing this episode")
        elif not self._hello or request.token != self._token:
            raise InvalidRequestError(
                "unknown token; say hello first, and use the token in the welcome"
            )
        elif request.seq != self._sequence_number:
            raise InvalidRequestError(f"seq must be {self._sequence_number}")
        elif request.action not in self._legal_actions and request.action != MISS:
            raise InvalidRequestError(
                f"action must be one of {self._legal_actions}, or {MISS} for a miss"
            )

    def _make_timeout_error(self, rejection_reason: str | None) -> YokedError:
        cause = "the agent sent no valid action" if self._hello else "no agent sent a hello"
        message = f"{cause} within {self._timeout:g} s (`timeout`)"
        if rejection_reason is not None:
            message += f"; the last message was rejected: {rejection_reason}"
        return YokedError(message, parameter="timeout")


def _split_envelope(frames: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Split a ROUTER message after its empty delimiter, or else after the sender's id."""
    body_index = frames.index(b"") + 1 if b"" in frames else 1
    return frames[:body_index], frames[body_index:]
