"""The validation of a scene before a session, which needs no window."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from yoked.core.errors import YokedError
from yoked.experiment.session.images import check_image
from yoked.stimuli.display import DisplayList, Image, Polygon, Text
from yoked.stimuli.scenes.base import EXAMPLE_SEED, Scene, list_legal_actions, to_scene_observation

_DECISION_COUNT = 20


def check_scene(scene: Scene[Any]) -> None:
    """Raise if `scene` has an invalid area, drawable or image, or lacks a text.

    This renders the first decisions of an example episode, and leaves `scene` unchanged.
    """
    scene_name = type(scene).__name__
    if len(scene.areas) != len(scene.keys):
        raise YokedError(
            f"{scene_name}.compute_areas must return {len(scene.keys)} areas, one per key, "
            f"not {len(scene.areas)}"
        )
    image_paths = {Path(path) for path in scene.list_images()}
    for display_list in iterate_example_screens(scene):
        for drawable in display_list:
            _check_drawable(drawable, scene_name)
            if isinstance(drawable, Image):
                image_paths.add(Path(drawable.path))
    for path in sorted(image_paths):
        check_image(path)


def iterate_example_screens(scene: Scene[Any]) -> Iterator[DisplayList]:
    """Yield the example screen, and each screen of the first decisions of a random player."""
    yield scene.render_example()
    scene = scene.clone()
    task = scene.task
    rng = np.random.default_rng(EXAMPLE_SEED)
    world = task.draw(rng, 1)
    state = task.start(world)
    scene.start_episode(EXAMPLE_SEED, 0)
    for _ in range(_DECISION_COUNT):
        observation = task.observe(world, state)
        legal_actions = list_legal_actions(observation)
        scene.set_observation(to_scene_observation(observation))
        yield scene.render_cue()
        yield scene.render_estimate()
        yield scene.render_choice(legal_actions)
        action = int(rng.choice(legal_actions))
        yield scene.render_selection(action)
        state, outcome = task.step(world, state, np.array([action]))
        yield scene.render_outcome(action, outcome.reward.item()) or []
        if task.done(state).item():
            return


def _check_drawable(drawable: object, scene_name: str) -> None:
    match drawable:
        case Text(text=text) if not isinstance(text, str):
            raise YokedError(f"{scene_name} returned a Text of {text!r}, which is not a str")
        case Text(colour=colour) | Polygon(colour=colour):
            if not re.fullmatch("#[0-9A-Fa-f]{6}", str(colour)):
                raise YokedError(f"{scene_name} returned the colour {colour!r}; use '#RRGGBB'")
        case Image():
            pass
        case _:
            raise YokedError(
                f"{scene_name} returned a display list with a {type(drawable).__name__}; "
                "it can hold only Polygon, Text and Image"
            )
