"""Which designs of `bandit` and `restless` a trained network can play."""

from yoked.agents.networks.profiles.base import IncompatibleDesignError
from yoked.experiment.tasks.designs import DesignedArms


def select_input_task(training_task: DesignedArms, task: DesignedArms) -> DesignedArms:
    """A network that was trained without offers plays them with a masked policy."""
    if training_task.payoff != task.payoff:
        raise IncompatibleDesignError(f"with payoff={training_task.payoff}, not {task.payoff}")
    if training_task.has_unequal_noise != task.has_unequal_noise:
        preposition = "with" if training_task.has_unequal_noise else "without"
        raise IncompatibleDesignError(f"{preposition} safe arms or a noise_sd per arm")
    if training_task.has_offers and not task.has_offers:
        raise IncompatibleDesignError("with forced trials or offered subsets")
    return task if training_task.has_offers else task.without_offers()
