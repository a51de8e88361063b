"""The blocks of a study that are not tasks, and the journal of their answers."""

from yoked.experiment.session.forms.answers import (
    AnswerJournal,
    ConsentRefusedError,
    SessionLabels,
    has_consent,
    make_answers_path,
    open_answer_journal,
)
from yoked.experiment.session.forms.base import FormBlock
from yoked.experiment.session.forms.parsing import AnyFormBlock, check_form_blocks, parse_form_block

__all__ = [
    "AnswerJournal",
    "AnyFormBlock",
    "ConsentRefusedError",
    "FormBlock",
    "SessionLabels",
    "check_form_blocks",
    "has_consent",
    "make_answers_path",
    "open_answer_journal",
    "parse_form_block",
]
