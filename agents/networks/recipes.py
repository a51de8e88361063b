"""The architecture of a network, and the hyperparameters of its training."""

from typing import Any, Literal

from pydantic import Field

from yoked.core.settings import Settings


class Recipe(Settings):
    """The defaults are the protocol and the best architecture of Tuzsus and colleagues (2024)."""

    cell: Literal["lstm", "rnn"] = "lstm"
    """A standard LSTM, or a tanh network."""
    units: int = Field(default=48, ge=1, le=1024)
    """Hidden units."""
    noise: float = Field(default=0.5, ge=0)
    """Weber fraction: the SD of a unit's noise, relative to its change. 0 is no noise."""
    symmetric: bool = False
    """Whether weights are tied so that the network is equivariant to permuting the arms."""
    reward_gain: float = Field(default=1.0, gt=0)
    """The factor on the standardised reward, as an input."""
    loss: Literal["a2c", "reinforce"] = "a2c"
    """Whether a learned value is subtracted from the returns."""
    entropy: float = Field(default=0.0, ge=0)
    """Weight of the entropy bonus at the start of training."""
    final_entropy: float | None = Field(default=None, ge=0)
    """Its weight at the end, reached linearly. By default it does not change."""
    discount: float = Field(default=0.5, ge=0, le=1)
    """Discount factor per unit of task time: a trial, or in a patch a second."""
    gae: float = Field(default=1.0, ge=0, le=1)
    """Lambda of generalised advantage estimation. 1 uses whole returns."""
    remove_luck: bool = False
    """Whether control variates are regressed out of the TD errors. For restless walks=task."""
    endless: bool = False
    """Whether an episode's last value is bootstrapped, as if the task continued. Needs a2c."""
    optimizer: Literal["rmsprop", "adam"] = "rmsprop"
    """RMSProp as in TensorFlow 1 at a constant rate, or Adam with one cycle of the rate."""
    learning_rate: float = Field(default=1e-4, gt=0)
    """The constant rate, or the peak of the cycle."""
    clip: float | None = Field(default=None, gt=0)
    """Maximum norm of a gradient, per decision of an episode."""
    updates: int = Field(default=50_000, ge=1)
    """Steps of the optimizer."""
    batch: int = Field(default=1, ge=1, le=4096)
    """Episodes per update."""
    training_trials: int = Field(default=300, ge=2, le=2000)
    """Approximate decisions per training episode, unless the task's horizon matters."""
    walks: Literal["reflected", "task"] = "reflected"
    """Restless: train on the paper's reflected walks, or on new walks of the task itself."""


_ADAM_SETTINGS = {"optimizer": "adam", "clip": 0.1, "learning_rate": 0.02, "training_trials": 100}

RECIPES: dict[str, dict[str, Any]] = {
    "paper": {},
    "fast": {**_ADAM_SETTINGS, "updates": 600, "batch": 32},
    "explorer": {
        **_ADAM_SETTINGS,
        "units": 24,
        "noise": 0.0,
        "reward_gain": 2.0,
        "discount": 0.95,
        "gae": 0.8,
        "entropy": 0.02,
        "final_entropy": 0.002,
        "updates": 1200,
        "batch": 64,
    },
}
