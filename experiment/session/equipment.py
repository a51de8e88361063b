"""The settings of an MRI scanner and of the ports for EEG markers."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from yoked.core.errors import YokedError
from yoked.core.settings import Positive, Settings
from yoked.experiment.session.keys import normalize_key_name, parse_key_name


def _normalize_trigger(value: object) -> object:
    return normalize_key_name(str(value)) if isinstance(value, str | int) else value


class Scanner(Settings):
    """The `[scanner]` table of a study file."""

    trigger: Annotated[str, BeforeValidator(_normalize_trigger)] = "5"
    """The key that the scanner sends at each volume."""
    dummies: int = Field(default=0, ge=0, le=100)
    """Volumes that send a pulse but are not stored. Onsets count from the next one."""
    lead_in: float = Field(default=2.0, ge=0.1, le=600)
    """Seconds from the first stored volume to the first trial."""
    lead_out: float = Field(default=0.0, ge=0, le=600)
    """Seconds of fixation after a run's last trial."""
    emulate: Positive | None = None
    """Repetition time of an emulated scanner, in seconds."""

    @model_validator(mode="after")
    def _check_trigger(self) -> Self:
        """An emulated scanner runs without its trigger, so only a real one needs a valid name."""
        if not self.emulate:
            try:
                parse_key_name(self.trigger, "trigger")
            except YokedError as error:
                raise ValueError(str(error)) from None
        return self


class MarkerPorts(Settings):
    """The `[markers]` table of a study file."""

    serial: str | None = None
    """A serial port, such as COM3 or /dev/ttyUSB0. A marker is one byte."""
    baud: int = Field(default=115_200, ge=50)
    """The baud rate of the serial port."""
    serial_reset: bool = True
    """Whether a 0 ends each marker, without which a trigger box with level outputs loses some."""
    pulse_width: float = Field(default=0.005, ge=0.001, le=0.1)
    """Seconds for which a serial or parallel port holds a code, and then at least holds 0."""
    parallel: str | None = None
    """A parallel port, such as 0x378 or /dev/parport0."""
    lsl: str | None = None
    """The name of an LSL stream to open."""
