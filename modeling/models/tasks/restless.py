"""The models of the restless bandit."""

from typing import ClassVar

from yoked.experiment.tasks.arms import Arms
from yoked.modeling.models.tasks.arms import ArmsModels
from yoked.modeling.models.terms.kalman import Kalman


class RestlessKalman(Kalman):
    """As in published fits to the restless bandit, initial_sd defaults to noise_sd."""

    @classmethod
    def get_initial_sd(cls, task: Arms) -> float:
        return task.process.noise_sd


class RestlessModels(ArmsModels):
    learner_types: ClassVar = {**ArmsModels.learner_types, "kalman": RestlessKalman}
