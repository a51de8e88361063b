"""The timeline and the response keys of a task on the screen."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.session.keys import parse_key_name

_DEFAULT_KEYS = "1234567890"
_INVALID_KEYS = {"", "escape", "p"}
_Seconds = Annotated[float, Field(ge=0, le=600)]
_DAW2006_TIMELINE = {
    "deadline": 1.5,
    "wait": 3,
    "outcome": 1,
    "miss": 4.2,
    "trial_length": 6,
    "interval": 2,
    "jitter": "poisson",
    "break_every": 150,
}


def _join_keys(keys: object) -> object:
    if not isinstance(keys, list | tuple):
        return keys
    return ",".join("comma" if key == "," else str(key) for key in keys)


def _parse_keys(setting_name: str, text: str | None, key_count: int) -> list[str]:
    key_names = text.split(",") if text else _DEFAULT_KEYS[:key_count]
    keys = [parse_key_name(name, setting_name) if name.strip() else "" for name in key_names]
    valid_keys = set(keys) - _INVALID_KEYS
    if len(keys) != key_count or len(valid_keys) != key_count:
        raise YokedError(
            f"the {setting_name} setting must name {key_count} different keys, other than escape "
            "and p"
        )
    return keys


class Presentation(Settings):
    """The settings of the screen. Each field's docstring is its help text."""

    preset_key: ClassVar[str] = "timeline"
    presets: ClassVar = {
        "short": {},
        "daw2006": _DAW2006_TIMELINE,
        "chakroun2020": {**_DAW2006_TIMELINE, "interval_max": 5, "break_every": 75},
        "constantino": {"deadline": 1, "wait": 0.3, "outcome": 1, "interval": 0},
        "furl": {
            "cue": 2.5,
            "preview": 1,
            "deadline": 2.5,
            "wait": 0.2,
            "outcome": 3,
            "history": False,
        },
    }

    cue: _Seconds = 0.0
    """Seconds for which the empty scene precedes a trial."""
    preview: _Seconds = 0.0
    """Seconds for which a decision is shown before responses are accepted."""
    deadline: float = Field(default=2.0, gt=0, le=3600)
    """Maximum response time in seconds."""
    wait: _Seconds = 0.4
    """Seconds from the response to its outcome."""
    outcome: _Seconds = 0.8
    """Seconds for which an outcome is shown."""
    miss: _Seconds | None = None
    """Seconds for which the feedback of a miss is shown. Defaults to outcome."""
    trial_length: _Seconds = 0.0
    """Minimum seconds from a decision's onset to its interval, for any response time."""
    interval: _Seconds = 0.3
    """Seconds between trials, or their mean."""
    jitter: Literal["none", "poisson"] = "none"
    """Whether intervals are whole seconds from a Poisson distribution."""
    interval_max: _Seconds = 600.0
    """Maximum interval in seconds."""
    break_every: int | None = Field(default=None, ge=1)
    """Trials between breaks. The schedule continues after each."""
    keys: Annotated[str | None, BeforeValidator(_join_keys)] = None
    """Comma-separated response keys, from left to right. Defaults to 1, 2 and so on."""
    mouse: bool = False
    """Whether clicks also count as responses."""
    history: bool = True
    """Beads: whether earlier beads stay visible."""
    confidence: int | None = Field(default=None, ge=2, le=9)
    """The number of points of a confidence rating between each choice and its outcome."""
    estimate: bool = False
    """Beads: whether the probability of the jars is rated before each decision."""
    rating_every: int = Field(default=1, ge=1)
    """Trials from one trial with ratings to the next."""
    rating_deadline: float = Field(default=30.0, gt=0, le=3600)
    """Maximum time for a rating in seconds. A late rating is missing, and costs no points."""
    rating_keys: Annotated[str | None, BeforeValidator(_join_keys)] = None
    """Comma-separated keys of the confidence rating, from unsure to sure. Defaults to 1, 2, ..."""
    monitor: int = Field(default=1, ge=1, le=16)
    """The number of the monitor that shows the window, from 1."""
    fullscreen: bool = True
    """Whether the window fills the screen."""

    def list_keys(self, position_count: int) -> list[str]:
        """Return the response key of each position, from left to right."""
        return _parse_keys("keys", self.keys, position_count)

    def list_rating_keys(self) -> list[str]:
        """Return the key of each point of the confidence rating; empty if there is none."""
        if not self.confidence:
            return []
        return _parse_keys("rating_keys", self.rating_keys, self.confidence)

    def draw_interval(self, rng: np.random.Generator) -> float:
        """Return the duration of one inter-trial interval in seconds."""
        seconds = rng.poisson(self.interval) if self.jitter == "poisson" else self.interval
        return float(min(seconds, self.interval_max))
