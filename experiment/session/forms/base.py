"""The base class of form blocks, and the pages that they show."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, PositiveInt, field_serializer, model_validator

from yoked.core.settings import Settings

_WORDS_PER_SECOND = 3.0
_PAGE_SECONDS = 3.0
_PICTURE_SECONDS = 5.0


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError("a name is part of a column name, so use only letters, digits, _ and -")
    return name


def _check_not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the text must not be empty")
    return text


Name = Annotated[str, AfterValidator(_check_name)]
NonBlankText = Annotated[str, AfterValidator(_check_not_blank)]


def describe_form(type_name: str, name: object) -> str:
    return f"the {type_name} block" if name == type_name else f"the {type_name} block {name!r}"


def estimate_reading_seconds(text: str) -> float:
    return len(text.split()) / _WORDS_PER_SECOND


class Page(Settings):
    """A text with an optional title and picture. A long text takes several screens."""

    title: str = ""
    text: str = ""
    picture: Path | None = None
    """A PNG or JPEG file. `parse_form_block` makes the path absolute."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.title.strip() or self.text.strip() or self.picture):
            raise ValueError("a page needs a text or a picture")
        return self

    @field_serializer("picture", when_used="json-unless-none")
    def _serialize_picture(self, picture: Path) -> str:
        # A directory would expose a user name, and differ after the study has been moved.
        return picture.name

    def estimate_duration(self) -> float:
        picture_seconds = _PICTURE_SECONDS if self.picture else 0.0
        return _PAGE_SECONDS + picture_seconds + estimate_reading_seconds(self.text)


class FormBlock(Settings):
    """A `[[blocks]]` table with a `type` in place of a `task`. Field names are stored keys."""

    records_answers: ClassVar[bool] = False
    """Whether the block collects data, and must therefore follow any consent."""

    type: str
    name: Name
    """Unique in a study. The default is `type`."""
    visits: tuple[PositiveInt, ...] = ()
    """The visits that have this block; empty for all."""
    moves_with: int | str | None = None
    """The block that this one accompanies in counterbalanced orders."""

    @model_validator(mode="before")
    @classmethod
    def _set_default_name(cls, values: Any) -> Any:
        if isinstance(values, dict) and "name" not in values:
            return {**values, "name": cls.model_fields["type"].default}
        return values

    @property
    def description(self) -> str:
        """How error messages refer to this block."""
        return describe_form(self.type, self.name)

    def list_pages(self) -> Sequence[Page]:
        """Return the pages that precede any question."""
        raise NotImplementedError

    def estimate_duration(self) -> float:
        """Return the expected seconds, for a reader of 180 words per minute."""
        return sum(page.estimate_duration() for page in self.list_pages())
