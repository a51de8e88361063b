"""The screens on which `yoked doctor` tries the response keys and the scanner's trigger."""

from collections.abc import Sequence
from typing import NamedTuple

from yoked.experiment.session.keys import list_key_names
from yoked.stimuli.colours import MUTED_COLOUR
from yoked.stimuli.display import DisplayList, Text
from yoked.stimuli.protocol import (
    AWAIT_RESPONSE,
    STOP_KEY,
    Flow,
    ResponseOption,
    ResponsePrompt,
    Screen,
    Step,
)


class KeyCheck(NamedTuple):
    missing_keys: list[str]
    received_keys: list[str]
    """Every distinct key that arrived, expected or not."""


def wait_for_keys(instruction: str, keys: Sequence[str], timeout: float) -> Flow[KeyCheck]:
    """Show `instruction` until all `keys` have arrived, in any order.

    It also ends on `STOP_KEY`, and `timeout` seconds after the start or the last of `keys`.
    """
    options = [ResponseOption(key) for key in list_key_names() if key != STOP_KEY]
    missing_keys = list(keys)
    received_keys: list[str] = []
    remaining_seconds = timeout
    while missing_keys and remaining_seconds > 0:
        screen = Screen(_render_screen(instruction, missing_keys, received_keys))
        start_report = yield Step([screen], ResponsePrompt(options, remaining_seconds))
        response = (yield AWAIT_RESPONSE).response
        if response is None:
            break
        remaining_seconds -= response.time - start_report.onsets[0]
        if response.key not in received_keys:
            received_keys.append(response.key)
        if response.key in missing_keys:
            missing_keys.remove(response.key)
            remaining_seconds = timeout
    return KeyCheck(missing_keys, received_keys)


def _render_screen(
    instruction: str, missing_keys: Sequence[str], received_keys: Sequence[str]
) -> DisplayList:
    return [
        Text(instruction, 0, 0.25, 0.04),
        Text("    ".join(missing_keys), 0, 0.03, 0.07),
        Text(f"Received: {', '.join(received_keys) or 'nothing yet'}", 0, -0.22, 0.036),
        Text("Escape skips this test.", 0, -0.44, 0.03, MUTED_COLOUR),
    ]
