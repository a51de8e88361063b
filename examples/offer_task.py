"""A custom task with its solver, its importer, a model and a screen.

yoked run offer --player optimal --episodes 10 --plugin examples/offer_task.py
yoked run offer --player human --id me --plugin examples/offer_task.py
"""

from pathlib import Path
from typing import ClassVar

import numpy as np

import yoked

REJECT = 0
ACCEPT = 1
IMAGE_DIRECTORY = Path(__file__).parent / "offer_images"


@yoked.register_task
class Offer(yoked.Task):
    """Each trial offers a gain or a loss, which the player accepts or rejects."""

    name: ClassVar[str] = "offer"
    trials: int = 100
    """Offers in an episode."""

    @property
    def actions(self):
        return 2

    def draw(self, rng, episodes):
        return {"amounts": rng.normal(size=(episodes, self.trials)).round(2)}

    def shown(self, world, state):
        return {"amount": yoked.now(world, state, "amounts")}

    def step(self, world, state, action):
        reward = np.where(action == ACCEPT, yoked.now(world, state, "amounts"), 0.0)
        return yoked.next_trial(state), yoked.Outcome(action, reward, {})

    def done(self, state):
        return state["trial"] >= self.trials


class OfferSolver(yoked.Solver):
    def __init__(self, task, settings):
        self.task = task

    def compute_values(self, state):
        immediate_values = np.outer(state["amount"], [REJECT, ACCEPT])
        # Later offers do not depend on the action, so their value is omitted.
        return yoked.ActionValues(immediate_values, np.zeros_like(immediate_values))


class OfferImporter(yoked.Importer):
    column_patterns: ClassVar = {**yoked.Importer.column_patterns, "amount": ("amount|offer",)}

    def read_records(self, context):
        trials = context.read_trials()
        task = Offer.parse({"trials": trials["trial"].max() + 1, **context.settings})
        actions = context.read_choices(task.actions, ["reject", "accept"]).actions
        amounts = context.table.read_numbers(context.mapping.require_column("amount"))
        rewards = np.where(actions == ACCEPT, amounts, 0.0)
        task_columns = {"action": actions, "reward": rewards, "amount": amounts}
        return yoked.TaskRecords(task, context.build_records(trials, task_columns))


class OfferTerm(yoked.Term):
    """amount(accept) = the offer; is_accept(accept) = 1; both are 0 for reject."""

    def features(self, observation):
        is_accept = np.array([[0.0], [1.0]])
        return {"amount": is_accept * observation.shown["amount"], "is_accept": is_accept}


class OfferModels(yoked.ModelFamily):
    def list_standard_models(self):
        return ["biased"]

    def build_components(self, name):
        if name != "biased":
            return []
        bias = yoked.Parameter("bias", 0.0, yoked.Prior("normal", 0, 1))
        return [
            yoked.UtilityComponent(OfferTerm, "amount"),
            yoked.UtilityComponent(OfferTerm, "is_accept", bias),
        ]


class OfferScene(yoked.ButtonScene):
    def render_stimulus(self):
        amount = self.observation["amount"]
        file_name = "loss.png" if amount < 0 else "gain.png"
        return [
            yoked.Image(IMAGE_DIRECTORY / file_name, x=0, y=0.14, width=0.3, height=0.3),
            yoked.Text(self.format_points(amount), x=0, y=-0.11, height=0.08),
        ]

    def format_button_label(self, action):
        return self.texts.format_text("offer_accept" if action == ACCEPT else "offer_reject")


ENGLISH_TEXTS = {
    "instructions_offer": (
        "You see $trials offers, each a gain or a loss of points.\n\n"
        "If you accept an offer, it changes your score. If you reject it, you get 0 points."
    ),
    "example_offer": "The picture shows a gain or a loss, and the number shows its size.",
    "miss_cost_offer": "If you answer too late, the offer is rejected.",
    "offer_accept": "Accept",
    "offer_reject": "Reject",
}
ENGLISH_QUIZ = [
    {
        "question": "You reject an offer of +2. What happens to your score?",
        "answers": ["It goes up by 2.", "It goes down by 2.", "It stays the same."],
        "correct": 3,
    },
    {
        "question": "You accept an offer of −1. What happens to your score?",
        "answers": ["It goes up by 1.", "It goes down by 1.", "It does not change."],
        "correct": 2,
    },
]

yoked.register_scene(Offer, OfferScene)
yoked.register_texts("en", ENGLISH_TEXTS, quizzes={"offer": ENGLISH_QUIZ})
yoked.register_solver(Offer, OfferSolver)
yoked.register_importer(Offer, OfferImporter())
yoked.register_models(Offer, OfferModels)
