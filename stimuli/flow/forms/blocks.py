"""The flow of one form block: its pages, then its questions, with a way back."""

from dataclasses import dataclass

from yoked.core.errors import YokedError
from yoked.experiment.session.forms import AnswerJournal, ConsentRefusedError, FormBlock
from yoked.experiment.session.forms.answers import CONSENT_ITEM_NAME
from yoked.experiment.session.forms.base import Page
from yoked.experiment.session.forms.pages import Consent, Welcome
from yoked.experiment.session.forms.questionnaire import Questionnaire
from yoked.stimuli.display import DisplayList
from yoked.stimuli.flow.controller import ScreenController
from yoked.stimuli.flow.forms.layout import lay_out_page
from yoked.stimuli.flow.forms.prompts import NAVIGATION_KEYS, Entry, FormPrompter, Navigation
from yoked.stimuli.flow.forms.questions import (
    ChoiceQuestion,
    Question,
    make_question,
    number_options,
)
from yoked.stimuli.protocol import PAUSE_KEY, Flow
from yoked.stimuli.texts import Texts

_REFUSAL_PAGE_SECONDS = 10.0


@dataclass(frozen=True)
class _FormScreens:
    pages: list[DisplayList]
    questions: list[Question]

    def __len__(self) -> int:
        return len(self.pages) + len(self.questions)

    def format_progress(self, screen_index: int, texts: Texts) -> str:
        """Return a label such as "Question 3 of 20", or "" if there is only one."""
        if screen_index < len(self.pages):
            text_name = "form_page_count"
            number = screen_index + 1
            total = len(self.pages)
        else:
            text_name = "form_item_count"
            number = screen_index - len(self.pages) + 1
            total = len(self.questions)
        return texts.format_text(text_name, count=number, total=total) if total > 1 else ""


def check_form(form: FormBlock, texts: Texts, trigger_key: str | None) -> None:
    """Raise if `form` does not fit on the screen, or if it needs the scanner's `trigger_key`."""
    _make_screens(form, texts, trigger_key)


def present_form(
    controller: ScreenController, form: FormBlock, answers: AnswerJournal
) -> Flow[None]:
    """Present `form` from its first unanswered item, and mark it as finished in `answers`.

    Raises
    ------
    ConsentRefusedError
        After a last page, if the participant refuses a consent.
    """
    trigger_key = controller.scanner.trigger if controller.scanner else None
    screens = _make_screens(form, controller.texts, trigger_key)
    screen_index = _find_start_index(screens, set(answers.get_values(form)))
    while screen_index < len(screens):
        progress = screens.format_progress(screen_index, controller.texts)
        prompter = FormPrompter(controller, progress, can_go_back=screen_index > 0)
        if screen_index < len(screens.pages):
            navigation = yield from prompter.show_page(screens.pages[screen_index])
        else:
            question = screens.questions[screen_index - len(screens.pages)]
            navigation = yield from _ask_and_record(prompter, question, form, answers)
        screen_index += -1 if navigation is Navigation.BACK else 1
    answers.finish_form(form)
    if controller.interrupt_key == PAUSE_KEY:
        # A form has no pause, so a stray press must not pause the next task.
        controller.interrupt_key = None


def _ask_and_record(
    prompter: FormPrompter, question: Question, form: FormBlock, answers: AnswerJournal
) -> Flow[Navigation]:
    entry = yield from question.ask(prompter, answers.get_values(form))
    if not isinstance(entry, Entry):
        return entry
    response_time = entry.time - entry.onset
    if not isinstance(form, Consent):
        answers.record_answer(form, question.name, entry.value, response_time)
    elif entry.value:
        answers.record_consent(form, response_time)
    else:
        yield from _show_refusal_page(prompter.controller)
        raise ConsentRefusedError
    return Navigation.NEXT


def _show_refusal_page(controller: ScreenController) -> Flow[None]:
    controller.progress_label = ""
    text = controller.texts.format_text("form_consent_refused")
    try:
        yield from controller.show_page("consent_refused", text, _REFUSAL_PAGE_SECONDS)
    except YokedError:
        # Stopping on this page must not turn the refusal into a session that can be resumed.
        raise ConsentRefusedError from None


def _find_start_index(screens: _FormScreens, answered_names: set[str]) -> int:
    if not answered_names:
        return 0
    for question_index, question in enumerate(screens.questions):
        if question.name not in answered_names:
            return len(screens.pages) + question_index
    return len(screens)


def _make_screens(form: FormBlock, texts: Texts, trigger_key: str | None) -> _FormScreens:
    try:
        if trigger_key in NAVIGATION_KEYS:
            raise YokedError(f"the scanner's trigger {trigger_key!r} is one of its keys")
        pages = form.list_pages()
        if isinstance(form, Welcome) and not pages:
            pages = [Page(text=texts.format_text("form_welcome"))]
        page_screens = [screen for page in pages for screen in lay_out_page(page)]
        return _FormScreens(page_screens, _make_questions(form, texts, trigger_key))
    except YokedError as error:
        raise YokedError(f"{form.description}: {error}") from None


def _make_questions(form: FormBlock, texts: Texts, trigger_key: str | None) -> list[Question]:
    if isinstance(form, Consent):
        text = form.question or texts.format_text("form_consent_question")
        agreement = texts.format_text("form_consent_yes")
        refusal = texts.format_text("form_consent_no")
        options = number_options([(agreement, True), (refusal, False)])
        return [ChoiceQuestion(CONSENT_ITEM_NAME, "", text, options)]
    if not isinstance(form, Questionnaire):
        return []
    questions = []
    for item_number, item in enumerate(form.items, 1):
        try:
            questions.append(make_question(item, form.stem, texts, trigger_key))
        except YokedError as error:
            raise YokedError(f"item {item_number}: {error}") from None
    return questions
