"""The screens that explain a task: the key test and the instruction pages."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from yoked.experiment.session.payment import Payment
from yoked.stimuli.colours import BACKGROUND_COLOUR, PANEL_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text, transform_display_list
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.protocol import Flow, ResponseOption
from yoked.stimuli.scenes.base import Scene
from yoked.stimuli.shapes import Area
from yoked.stimuli.texts import Texts

_EXAMPLE_SCALE = 0.62
_EXAMPLE_AREA = Area(0, 0.11, _EXAMPLE_SCALE * 4 / 3, _EXAMPLE_SCALE)
_MAX_POINT_EXPONENT = 9


class Instructions(NamedTuple):
    """The texts of the instruction pages. A page whose text is empty is omitted."""

    rules: str
    further_rules: str
    example_caption: str
    ratings: str
    stakes: str
    """How to respond, what a timeout costs, and what points are worth."""


def format_instructions(
    scene: Scene[Any], payment: Payment | None, per_point: float | None
) -> Instructions:
    """Return the instructions of a block, and raise if one has an unknown placeholder.

    `per_point` is the rate of the block, or None for that of `payment`.
    """
    texts = scene.texts
    presentation = scene.presentation
    values = scene.make_placeholder_values()
    response_text_name = "with_mouse" if presentation.mouse else "with_keys"
    texts.check_placeholders(response_text_name, values)
    stakes = [texts.format_text(response_text_name, **values), scene.format_miss_cost()]
    if payment:
        stakes.append(_format_point_value(texts, payment, per_point))
    ratings = []
    if presentation.estimate and scene.get_estimate_scale():
        ratings.append(texts.format_text("estimate_instructions"))
    if presentation.confidence:
        rating_keys = ", ".join(presentation.list_rating_keys())
        ratings.append(texts.format_text("confidence_instructions", keys=rating_keys))
    return Instructions(
        rules=scene.format_rules(),
        further_rules=scene.format_further_rules(),
        example_caption=scene.format_example_caption(),
        ratings=_join_paragraphs(ratings),
        stakes=_join_paragraphs(stakes),
    )


def show_instructions(
    controller: ScreenController, scene: Scene[Any], instructions: Instructions
) -> Flow[None]:
    if instructions.rules:
        yield from controller.show_page("instructions", instructions.rules)
    if instructions.further_rules:
        yield from controller.show_page("further_instructions", instructions.further_rules)
    if instructions.example_caption:
        example_page = _render_example_page(scene, instructions.example_caption)
        yield from controller.show_page("example", example_page)
    if instructions.stakes:
        yield from controller.show_page("stakes", instructions.stakes)
    if instructions.ratings:
        yield from controller.show_page("rating_instructions", instructions.ratings)


def run_key_test(controller: ScreenController, keys: Sequence[str]) -> Flow[None]:
    """Prompt for each of `keys` until it is pressed."""
    for key in keys:
        prompt = Text(controller.texts.format_text("key_test", key=key), 0, 0, 0.045)
        yield from controller.ask_for_key("key_test", [prompt], [ResponseOption(key)])


def _render_example_page(scene: Scene[Any], caption: str) -> DisplayList:
    return [
        Polygon(_EXAMPLE_AREA.make_outline(0.004), PANEL_COLOUR),
        Polygon(_EXAMPLE_AREA.make_outline(), BACKGROUND_COLOUR),
        *transform_display_list(scene.render_example(), _EXAMPLE_SCALE, _EXAMPLE_AREA.y),
        Text(caption, 0, -0.305, 0.033),
    ]


def _format_point_value(texts: Texts, payment: Payment, per_point: float | None) -> str:
    rate = payment.per_point if per_point is None else per_point
    if not rate:
        return texts.format_text("points_unpaid")
    point_count = _find_round_point_count(rate)
    money = texts.format_money(rate * point_count, payment.currency)
    text_name = "point_value" if point_count == 1 else "points_value"
    sentences = [texts.format_text(text_name, count=point_count, money=money)]
    if payment.most is not None:
        max_money = texts.format_money(payment.most, payment.currency)
        sentences.append(texts.format_text("payment_limit", money=max_money))
    return " ".join(filter(None, sentences))


def _find_round_point_count(rate: float) -> int:
    """Return the smallest power of ten whose value, rounded to two decimals, is exact to 0.5%."""
    point_counts = [10**exponent for exponent in range(_MAX_POINT_EXPONENT + 1)]
    for point_count in point_counts:
        amount = rate * point_count
        if math.isclose(amount, round(amount, 2), rel_tol=0.005):
            return int(point_count)
    return int(point_counts[-1])


def _join_paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))
