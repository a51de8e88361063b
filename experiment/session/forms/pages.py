"""The form blocks that consist of pages: welcome, instructions, consent and debriefing."""

import hashlib
from collections.abc import Sequence
from typing import Literal, override

from pydantic import Field

from yoked.experiment.session.forms.base import FormBlock, Page

_DECISION_SECONDS = 10.0


class PagedBlock(FormBlock):
    """In a study file, `title`, `text` and `picture` are short for a single page."""

    pages: tuple[Page, ...] = Field(min_length=1)

    @override
    def list_pages(self) -> Sequence[Page]:
        return self.pages


class Welcome(PagedBlock):
    type: Literal["welcome"] = "welcome"
    pages: tuple[Page, ...] = ()
    """If empty, the screen shows the text `form_welcome`."""

    @override
    def estimate_duration(self) -> float:
        return super().estimate_duration() or _DECISION_SECONDS


class Instructions(PagedBlock):
    type: Literal["instructions"] = "instructions"


class Debriefing(PagedBlock):
    type: Literal["debriefing"] = "debriefing"


class Consent(PagedBlock):
    type: Literal["consent"] = "consent"
    question: str = ""
    """If empty, the screen shows the text `form_consent_question`."""

    @property
    def text(self) -> str:
        """The titles and texts of all pages, stripped and separated by empty lines."""
        parts = [part.strip() for page in self.pages for part in (page.title, page.text)]
        return "\n\n".join(filter(None, parts))

    def compute_text_hash(self) -> str:
        """Return the SHA-256 of `text` in UTF-8."""
        return hashlib.sha256(self.text.encode()).hexdigest()

    @override
    def estimate_duration(self) -> float:
        return super().estimate_duration() + _DECISION_SECONDS
