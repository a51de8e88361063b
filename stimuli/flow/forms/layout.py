"""The geometry of form screens. Each function fits its content into the screen, or raises."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from yoked.core.errors import YokedError
from yoked.experiment.session.forms.base import Page
from yoked.stimuli.colours import (
    BACKGROUND_COLOUR,
    FOREGROUND_COLOUR,
    MUTED_COLOUR,
    PALETTE,
    PANEL_COLOUR,
)
from yoked.stimuli.display import DisplayList, Image, Polygon, Text
from yoked.stimuli.flow.forms.wrapping import (
    LINE_SPACING,
    break_long_words,
    measure_height,
    reflow_text,
    split_text,
)
from yoked.stimuli.shapes import Area

BACK_AREA = Area(-0.41, -0.44, 0.38, 0.07)
NEXT_AREA = Area(0.41, -0.44, 0.38, 0.07)

_WIDTH = 1.2
_TOP = 0.42
_PAGE_BOTTOM = -0.385
_QUESTION_BOTTOM = -0.325
_GAP = 0.025
_PAGE_FONT_SIZE = 0.034
_TITLE_FONT_SIZE = 0.044
_QUESTION_FONT_SIZES = (0.036, 0.033, 0.03, 0.027, 0.025)
_MIN_PICTURE_HEIGHT = 0.36
_MAX_TITLE_HEIGHT = 0.2
_MAX_CENTERED_LINE_COUNT = 4
_LABEL_WIDTH = 1.06
_FIELD_PADDING = 0.02
_NUMBER_FIELD_WIDTH = 0.5
_TYPED_CHARACTER_WIDTH = 0.72
"""The mean width of a typed character with the unused ends of lines, in font sizes."""
_ACCENT_COLOUR = PALETTE[0]


class OptionLabel(NamedTuple):
    number: str
    """Shown to the left of `text`; may be empty."""
    text: str


class _Column:
    """Stacks elements from `top` downwards."""

    def __init__(self, top: float = _TOP) -> None:
        self.top = top
        self.display_list: DisplayList = []

    def allocate(self, height: float, gap: float = _GAP) -> float:
        """Reserve `height` and a `gap` below it, and return the center of `height`."""
        center = self.top - height / 2
        self.top -= height + gap
        return center

    def add_text(
        self,
        text: str,
        font_size: float,
        colour: str = FOREGROUND_COLOUR,
        alignment: Literal["center", "left"] = "center",
    ) -> None:
        if text := _prepare_text(text, font_size, _WIDTH):
            y = self.allocate(measure_height(text, font_size, _WIDTH))
            self.display_list.append(Text(text, 0, y, font_size, colour, _WIDTH, alignment))


def _prepare_text(text: str, font_size: float, width: float) -> str:
    return break_long_words(reflow_text(text), font_size, width)


def lay_out_page(page: Page) -> list[DisplayList]:
    """Return the screens of `page`. Each has its title, and the first its picture."""
    remaining_text = _prepare_text(page.text, _PAGE_FONT_SIZE, _WIDTH)
    line_height = LINE_SPACING * _PAGE_FONT_SIZE
    line_count = round(measure_height(remaining_text, _PAGE_FONT_SIZE, _WIDTH) / line_height)
    alignment: Literal["center", "left"] = (
        "left" if line_count > _MAX_CENTERED_LINE_COUNT else "center"
    )
    screens: list[DisplayList] = []
    while remaining_text or not screens:
        column = _Column()
        column.add_text(page.title, _TITLE_FONT_SIZE, _ACCENT_COLOUR)
        if _TOP - column.top > _MAX_TITLE_HEIGHT + _GAP:
            raise YokedError(f"the title {page.title!r:.40} needs more than three lines")
        picture = None if screens else page.picture
        free_height = column.top - _PAGE_BOTTOM
        max_text_height = free_height - (_MIN_PICTURE_HEIGHT + _GAP if picture else 0)
        text, remaining_text = split_text(remaining_text, _PAGE_FONT_SIZE, _WIDTH, max_text_height)
        text_height = measure_height(text, _PAGE_FONT_SIZE, _WIDTH)
        if picture:
            picture_height = free_height - text_height - _GAP
            y = column.allocate(picture_height)
            column.display_list.append(Image(picture, 0, y, _WIDTH, picture_height))
        elif alignment == "center":
            column.allocate((free_height - text_height) / 2.5, gap=0)
        if text:
            y = column.allocate(text_height)
            body = Text(text, 0, y, _PAGE_FONT_SIZE, wrap_width=_WIDTH, alignment=alignment)
            column.display_list.append(body)
        screens.append(column.display_list)
    return screens


@dataclass(frozen=True)
class ChoiceLayout:
    """A question above one row per option."""

    heading: DisplayList
    labels: Sequence[OptionLabel]
    areas: Sequence[Area]
    font_size: float

    def draw(self, selected_index: int | None) -> DisplayList:
        display_list = list(self.heading)
        for index, (label, area) in enumerate(zip(self.labels, self.areas, strict=True)):
            is_selected = index == selected_index
            colour = BACKGROUND_COLOUR if is_selected else FOREGROUND_COLOUR
            display_list += [
                Polygon(area.make_outline(), _ACCENT_COLOUR if is_selected else PANEL_COLOUR),
                Text(label.number, -0.55, area.y, self.font_size, colour, wrap_width=0.1),
                Text(label.text, 0.045, area.y, self.font_size, colour, _LABEL_WIDTH, "left"),
            ]
        return [entry for entry in display_list if not isinstance(entry, Text) or entry.text]


def lay_out_choice(stem: str, question: str, labels: Sequence[OptionLabel]) -> ChoiceLayout:
    """Return the layout with the largest font size that fits."""
    for font_size in _QUESTION_FONT_SIZES:
        column = _start_question(stem, question, font_size)
        fitted_labels = [
            label._replace(text=_prepare_text(label.text, font_size, _LABEL_WIDTH))
            for label in labels
        ]
        # The padding shrinks faster than the font, so that 12 rows fit.
        padding = 2.2 * (font_size - 0.023)
        areas = []
        for label in fitted_labels:
            height = measure_height(label.text or " ", font_size, _LABEL_WIDTH) + padding
            areas.append(Area(0, column.allocate(height, font_size / 3), _WIDTH, height))
        if column.top >= _QUESTION_BOTTOM:
            return ChoiceLayout(column.display_list, fitted_labels, areas, font_size)
    raise _make_overflow_error()


class FieldLayout(NamedTuple):
    """A question above a text field."""

    display_list: DisplayList
    text_field: Text
    note: Text
    """The line below the field, without its text."""


def lay_out_field(stem: str, question: str, max_length: int, *, is_narrow: bool) -> FieldLayout:
    """Return the layout with the largest font size at which `max_length` characters fit."""
    width = _NUMBER_FIELD_WIDTH if is_narrow else _WIDTH
    text_width = width - 2 * _FIELD_PADDING
    for font_size in _QUESTION_FONT_SIZES:
        column = _start_question(stem, question, font_size)
        line_count = 1 + int(max_length * _TYPED_CHARACTER_WIDTH * font_size / text_width)
        height = line_count * LINE_SPACING * font_size + 2 * _FIELD_PADDING
        area = Area(0, column.allocate(height), width, height)
        note = Text("", 0, column.allocate(LINE_SPACING * 0.03, gap=0), 0.03, wrap_width=_WIDTH)
        if column.top >= _QUESTION_BOTTOM:
            field = Text("", 0, area.y, font_size, wrap_width=text_width)
            frame = Polygon(area.make_outline(0.003), _ACCENT_COLOUR)
            display_list = [*column.display_list, frame, Polygon(area.make_outline(), PANEL_COLOUR)]
            alignment: Literal["center", "left"] = "center" if is_narrow else "left"
            return FieldLayout(display_list, replace(field, alignment=alignment), note)
    raise _make_overflow_error()


def _start_question(stem: str, question: str, font_size: float) -> _Column:
    column = _Column()
    column.add_text(stem, 0.9 * font_size, MUTED_COLOUR)
    column.add_text(question, 1.15 * font_size)
    return column


def _make_overflow_error() -> YokedError:
    return YokedError(
        "it does not fit on one screen; shorten its text or its answers, or move some of the text "
        "to the block's `pages`"
    )


def draw_footer(hint: str, progress: str, back_label: str, next_label: str) -> DisplayList:
    """Return the hint, the progress and the buttons. Those with an empty text are omitted."""
    display_list: DisplayList = []
    if hint:
        display_list.append(Text(hint, 0, -0.365, 0.027, MUTED_COLOUR, wrap_width=1.3))
    if progress:
        display_list.append(Text(progress, 0, BACK_AREA.y, 0.027, MUTED_COLOUR, wrap_width=0.4))
    buttons = [
        (back_label, BACK_AREA, PANEL_COLOUR, FOREGROUND_COLOUR),
        (next_label, NEXT_AREA, _ACCENT_COLOUR, BACKGROUND_COLOUR),
    ]
    for label, area, fill_colour, text_colour in buttons:
        if label:
            display_list.append(Polygon(area.make_outline(), fill_colour))
            display_list.append(Text(label, area.x, area.y, 0.028, text_colour, area.width))
    return display_list
