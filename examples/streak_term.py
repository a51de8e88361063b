"""A custom model term: a commitment to an arm that grows with each consecutive choice of it.

yoked recover --model kalman+streak --plugin examples/streak_term.py --out recovery
"""

import numpy as np

import yoked


@yoked.register_term("streak")
class Streak(yoked.Term):
    """Features have shape (action_count, batch_size). An initial batch size of 1 broadcasts."""

    def __init__(self, task: yoked.Task, values: dict) -> None:
        super().__init__(task, values)
        self.commitment = np.zeros((task.actions, 1))

    @classmethod
    def parameters(cls, task: yoked.Task) -> list[yoked.Parameter]:
        return [yoked.rate("growth", 0.3)]

    def features(self, observation: yoked.Observation) -> dict[str, np.ndarray]:
        # The model fits a weight for each feature, under the feature's name.
        return {"streak": self.commitment}

    def update(self, chosen: np.ndarray, reward: np.ndarray) -> None:
        self.commitment = chosen * (self.commitment + self.values["growth"] * (1 - self.commitment))


if __name__ == "__main__":
    yoked.check_term("kalman+streak")
    print("The term passes its check.")
