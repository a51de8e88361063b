"""Scenes, and episodes that are played on them without a session."""

import numpy as np

from yoked.experiment.session.counterbalancing import Layout
from yoked.experiment.session.presentation import Presentation
from yoked.experiment.tasks import TASKS
from yoked.stimuli.scenes import create_scene
from yoked.stimuli.scenes.base import list_legal_actions, to_scene_observation
from yoked.stimuli.texts import Texts

LANGUAGES = ["en", "de"]
TASK_NAMES = ["restless", "bandit", "novelty", "beads", "patch", "sampling", "horizon", "reversal"]


def make_scene(task_name, language="en", offset=0, presentation=None, texts=None, **settings):
    return create_scene(
        Texts(language, texts or {}),
        TASKS.get(task_name).parse(settings),
        Presentation.parse(presentation or {}),
        Layout(offset, offset),
    )


def play_decisions(scene, decision_count):
    """Yield the legal actions, a random one and its reward, while `scene` is at that decision."""
    task = scene.task
    rng = np.random.default_rng(0)
    world = task.draw(rng, 1)
    state = task.start(world)
    scene.start_episode(0, 0)
    for _ in range(decision_count):
        observation = task.observe(world, state)
        scene.set_observation(to_scene_observation(observation))
        legal_actions = list_legal_actions(observation)
        action = int(rng.choice(legal_actions))
        state, outcome = task.step(world, state, np.array([action]))
        yield legal_actions, action, outcome.reward.item()
        if task.done(state).item():
            return
