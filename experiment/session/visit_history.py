"""The checks of a new visit against the participant's other visits in the output directory."""

import re
from dataclasses import replace
from typing import NamedTuple

from yoked.core.errors import YokedError, format_list
from yoked.core.files import encode_file_name
from yoked.core.logs import get_logger
from yoked.data.storage import journal
from yoked.experiment.session.config import SessionConfig
from yoked.experiment.session.forms import has_consent
from yoked.experiment.session.forms.answers import ANSWERS_FORMAT
from yoked.experiment.session.forms.pages import Consent

logger = get_logger(__name__)


class _StoredVisit(NamedTuple):
    group: str
    individual: str | None
    condition: str
    """That of the visit, followed by any condition of a block."""


def prepare_visit(config: SessionConfig, *, allow_missing_visits: bool) -> SessionConfig:
    """Return the `config` of a new live session, with the labels of the participant's other visits.

    Raises if the visit has begun before, or if it contradicts the others. For a person, it also
    raises if an earlier visit or its consent is missing, unless `allow_missing_visits` is true.
    """
    if config.visit is None:
        return config
    stored_visits = _read_visits(config)
    if config.visit in stored_visits:
        raise _make_repeat_error(config, max(stored_visits))
    if config.player.spec.is_human:
        _warn_if_unnumbered(config)
        if not allow_missing_visits:
            _check_earlier_visits(config, stored_visits)
    for visit, stored_visit in stored_visits.items():
        _check_condition(config, visit, stored_visit)
        config = _inherit_labels(config, visit, stored_visit)
    return config


def _read_visits(config: SessionConfig) -> dict[int, _StoredVisit]:
    stored_visits = {}
    name_pattern = f"*-{encode_file_name(config.record_id)}@*"
    for path in sorted(config.output_directory.glob(name_pattern)):
        if path.suffix == journal.SUFFIX:
            header = journal.peek_header(path)
        elif path.suffix == journal.ANSWERS_SUFFIX:
            header = journal.read_journal(path, ANSWERS_FORMAT).header
        else:
            continue
        labels = header.get("shared", {})
        if labels.get("visit") and header["id"] == config.record_id:
            stored_visits[labels["visit"]] = _StoredVisit(
                labels["group"], header["individual"], labels["condition"]
            )
    return stored_visits


def _make_repeat_error(config: SessionConfig, last_visit: int) -> YokedError:
    message = (
        f"visit {config.visit} of participant {config.record_id!r} already exists in "
        f"{config.output_directory} and is never overwritten; `resume` continues it"
    )
    if last_visit < len(config.study.list_visits()):
        message += f", and their next visit is number {last_visit + 1}"
    return YokedError(message, parameter="resume")


def _warn_if_unnumbered(config: SessionConfig) -> None:
    if not re.search(r"\d", config.record_id):
        logger.warning(
            f"The id {config.record_id!r} has no number, so its allocation is arbitrary and is not "
            "in the table of `yoked study`."
        )


def _check_earlier_visits(config: SessionConfig, stored_visits: dict[int, _StoredVisit]) -> None:
    assert config.visit is not None
    participant = f"participant {config.record_id!r}"
    earlier_visits = range(1, config.visit)
    if missing_visits := [visit for visit in earlier_visits if visit not in stored_visits]:
        raise YokedError(
            f"{config.output_directory} has no visit {format_list(missing_visits)} of "
            f"{participant}; check the id, the visit and the directory. If that visit was missed "
            "or is stored elsewhere, add `allow_missing_visits`",
            parameter="allow_missing_visits",
        )
    for visit in earlier_visits:
        for form in replace(config, visit=visit).forms:
            is_required = isinstance(form, Consent) and form not in config.forms
            if is_required and not has_consent(
                config.output_directory, config.record_id, form.name
            ):
                raise YokedError(
                    f"{participant} has not agreed to the block {form.name!r} of visit {visit}; "
                    "resume that visit, or if consent was given otherwise, add "
                    "`allow_missing_visits`",
                    parameter="allow_missing_visits",
                )


def _check_condition(config: SessionConfig, visit: int, stored_visit: _StoredVisit) -> None:
    """Raise if the study file now allocates another condition to `visit` than its records have."""
    assert config.study.visits is not None
    if visit > config.study.visits.visit_count:
        return
    expected_condition = config.study.visits.select_condition(config.participant_number, visit)
    if not f"{stored_visit.condition} ".startswith(f"{expected_condition} "):
        raise YokedError(
            f"the [visits] table has changed since visit {visit} of participant "
            f"{config.record_id!r}, and now allocates another condition to it; restore the "
            "original `config` file",
            parameter="config",
        )


def _inherit_labels(config: SessionConfig, visit: int, stored_visit: _StoredVisit) -> SessionConfig:
    """Return `config` with the group and individual that pair its records with those of `visit`."""
    for name, requested_label, stored_label in [
        ("group", config.group, stored_visit.group),
        ("individual", config.individual, stored_visit.individual),
    ]:
        if requested_label not in (None, stored_label):
            raise YokedError(
                f"participant {config.record_id!r} had {name}={stored_label} at visit {visit}, not "
                f"{requested_label}; check the id, or omit `{name}` to keep it",
                parameter=name,
            )
    return replace(config, group=stored_visit.group, individual=stored_visit.individual)
