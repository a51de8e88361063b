"""The messages of the remote protocol, which docs/protocol.md specifies.

A message describes one episode, so the arrays that it encodes have a batch size of 1.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from yoked.experiment.task import Arrays, Observation, Outcome

PROTOCOL_VERSION = 1
MAX_REQUEST_BYTES = 2**16
MAX_REPLY_BYTES = 2**26

type Message = dict[str, Any]
_Label = Annotated[str, Field(min_length=1, max_length=200)]


class _StrictModel(BaseModel):
    model_config = ConfigDict(strict=True)


class HelloRequest(_StrictModel):
    type: Literal["hello"]
    protocol: int
    name: _Label


class ActionRequest(_StrictModel):
    type: Literal["action"]
    token: str
    seq: int
    """The index of the decision in its episode."""
    action: int
    individual: _Label | None = None


type Request = HelloRequest | ActionRequest
_REQUEST_ADAPTER: TypeAdapter[Request] = TypeAdapter(
    Annotated[Request, Field(discriminator="type")]
)


class InvalidRequestError(Exception):
    """An invalid request, which gets an error reply and changes no state."""


def parse_request(frames: list[bytes]) -> Request:
    """Parse the frames after the routing envelope, or raise `InvalidRequestError`."""
    if len(frames) != 1 or len(frames[0]) > MAX_REQUEST_BYTES:
        raise InvalidRequestError(
            f"a message must be one frame of at most {MAX_REQUEST_BYTES} bytes"
        )
    try:
        return _REQUEST_ADAPTER.validate_json(frames[0])
    except ValidationError as error:
        details = error.errors()[0]
        prefix = f"{details['loc'][-1]}: " if details["loc"] else ""
        raise InvalidRequestError(f"{prefix}{details['msg']!r:.200}") from None


def encode_observation(observation: Observation) -> Message:
    """Return the `observation` and `legal` fields of a reply."""
    return {
        "observation": {
            "trial": observation.trial.item(),
            "step": observation.step.item(),
            **_remove_batch_axis(observation.shown),
        },
        "legal": observation.legal[0].nonzero()[0].tolist(),
    }


def encode_outcome(outcome: Outcome) -> Message:
    """Return the `outcome` field of a reply."""
    return {
        "outcome": {
            "action": outcome.action.item(),
            "reward": outcome.reward.item(),
            **_remove_batch_axis(outcome.shown),
        }
    }


def decode_observation(message: Message, action_count: int) -> Observation:
    arrays = _add_batch_axis(message["observation"])
    legal_mask = np.zeros((1, action_count), bool)
    legal_mask[0, message["legal"]] = True
    trial = arrays.pop("trial")
    step = arrays.pop("step")
    return Observation(trial, step, legal_mask, arrays)


def decode_outcome(message: Message) -> Outcome:
    arrays = _add_batch_axis(message["outcome"])
    action = arrays.pop("action")
    reward = arrays.pop("reward").astype(float)
    return Outcome(action, reward, arrays)


def _remove_batch_axis(arrays: Arrays) -> Message:
    return {name: values[0].tolist() for name, values in arrays.items()}


def _add_batch_axis(fields: Message) -> Arrays:
    return {name: np.array([value]) for name, value in fields.items()}
