"""The parsing of a study file's form blocks, with their shorthands, and checks across blocks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.core.settings import Settings
from yoked.experiment.session.forms.base import FormBlock, Page, describe_form
from yoked.experiment.session.forms.items import ITEM_TYPES, Item, LikertItem
from yoked.experiment.session.forms.pages import Consent, Debriefing, Instructions, Welcome
from yoked.experiment.session.forms.questionnaire import Questionnaire
from yoked.experiment.session.images import check_image

AnyFormBlock = Annotated[
    Welcome | Consent | Instructions | Questionnaire | Debriefing, Field(discriminator="type")
]
"""The annotation with which pydantic dumps and restores any form block."""

_FORM_TYPES: dict[str, type[AnyFormBlock]] = {
    "welcome": Welcome,
    "consent": Consent,
    "instructions": Instructions,
    "questionnaire": Questionnaire,
    "debriefing": Debriefing,
}
_PAGE_KEYS = ("title", "text", "picture")
_SCALE_KEYS = ("scale", "scale_start")
_QUESTIONNAIRE_KEYS = (*_SCALE_KEYS, "optional", "reversed")


def parse_form_block(values: Mapping[str, Any], study_directory: Path) -> AnyFormBlock:
    """Parse a `[[blocks]]` table with a `type`, and check that its pictures can be read."""
    form_type = _select_type("block type", values.get("type"), _FORM_TYPES)
    values = dict(values)
    with _prefix_errors(describe_form(values["type"], values.get("name", values["type"]))):
        shorthand_keys = [*_PAGE_KEYS, *(_QUESTIONNAIRE_KEYS if form_type is Questionnaire else ())]
        _check_keys(values, form_type, shorthand_keys)
        pages = _parse_pages(values, study_directory)
        if not pages and form_type.model_fields["pages"].is_required():
            raise YokedError("it needs a `text` or `pages`")
        values["pages"] = pages
        if form_type is Questionnaire:
            values |= _parse_items_and_subscales(values)
        return form_type.parse({key: values[key] for key in values.keys() - shorthand_keys})


def check_form_blocks(blocks: Sequence[object]) -> None:
    """Raise for duplicate columns, and for a consent after a task or a questionnaire.

    Parameters
    ----------
    blocks
        The task blocks and form blocks of one session, in the order of play.
    """
    questionnaires = [form for form in blocks if isinstance(form, Questionnaire)]
    column_names = [name for form in questionnaires for name in form.list_column_names()]
    if duplicates := _find_duplicates(column_names):
        raise YokedError(f"two questionnaires have the column {duplicates[0]}; rename one of them")
    has_recorded_data = False
    for block in blocks:
        if isinstance(block, Consent) and has_recorded_data:
            raise YokedError(
                f"the consent block {block.name!r} must precede all tasks and questionnaires, so "
                "that nothing has been recorded if it is refused"
            )
        has_recorded_data |= not isinstance(block, FormBlock) or block.records_answers


def _find_duplicates(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


@contextmanager
def _prefix_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except YokedError as error:
        raise YokedError(f"{prefix}: {error}") from None


def _select_type[T](category: str, name: object, types: Mapping[str, T]) -> T:
    if str(name) not in types:
        raise make_unknown_name_error(category, str(name), types)
    return types[str(name)]


def _check_keys(
    values: Mapping[str, Any], settings_type: type[Settings], extra_keys: Sequence[str]
) -> None:
    valid_keys = [*settings_type.model_fields, *extra_keys]
    for key in values:
        if key not in valid_keys:
            raise make_unknown_name_error("key", key, valid_keys)


def _get_list(values: Mapping[str, Any], key: str) -> list[Any]:
    entries = values.get(key, [])
    if not isinstance(entries, list | tuple):
        raise YokedError(f"{key} must be a list in square brackets, not {entries!r:.60}")
    return list(entries)


def _expand_text(entry: object) -> dict[str, Any]:
    """Return a page or an item as a table; a string is short for its `text`."""
    return dict(entry) if isinstance(entry, Mapping) else {"text": entry}


def _parse_pages(values: Mapping[str, Any], study_directory: Path) -> list[Page]:
    entries = _get_list(values, "pages")
    if first_page := {key: values[key] for key in _PAGE_KEYS if key in values}:
        entries.insert(0, first_page)
    pages = []
    for page_number, entry in enumerate(entries, 1):
        with _prefix_errors(f"page {page_number}"):
            page = Page.parse(_expand_text(entry))
            if page.picture:
                picture_path = (study_directory / page.picture).absolute()
                check_image(picture_path)
                page = page.model_copy(update={"picture": picture_path})
        pages.append(page)
    return pages


def _parse_items_and_subscales(values: Mapping[str, Any]) -> dict[str, Any]:
    items = []
    for item_number, entry in enumerate(_get_list(values, "items"), 1):
        with _prefix_errors(f"item {item_number}"):
            items.append(_parse_item({"name": str(item_number), **_expand_text(entry)}, values))
    if not items:
        raise YokedError("it needs `items`")
    reversed_names = _resolve_item_references(values, "reversed", items)
    items = [
        item.model_copy(update={"reversed": True}) if item.name in reversed_names else item
        for item in items
    ]
    subscales = values.get("subscales", {})
    if not isinstance(subscales, Mapping):
        raise YokedError("subscales must be a table, as in subscales = { worry = [1, 3] }")
    subscales = {name: _resolve_item_references(subscales, name, items) for name in subscales}
    if empty_names := [name for name, item_names in subscales.items() if not item_names]:
        raise YokedError(f"the subscale {format_list(empty_names)} has no items")
    return {"items": items, "subscales": subscales}


def _parse_item(item_values: dict[str, Any], block_values: Mapping[str, Any]) -> Item:
    default_type_name = "choice" if "options" in item_values else "likert"
    item_type = _select_type("item type", item_values.get("type", default_type_name), ITEM_TYPES)
    shared_keys = ["optional", *(_SCALE_KEYS if item_type is LikertItem else ())]
    shared_values = {key: block_values[key] for key in shared_keys if key in block_values}
    item_values = shared_values | item_values
    if item_type is LikertItem and "scale" not in item_values:
        raise YokedError(
            f"it needs a `scale`, its own or the block's, or a `type`: {format_list(ITEM_TYPES)}"
        )
    _check_keys(item_values, item_type, ())
    for key in {"scale", "options"} & item_values.keys():
        labels = _get_list(item_values, key)
        item_values[key] = [str(label) if type(label) is int else label for label in labels]
    if item_type is LikertItem and "scale_start" not in item_values:
        item_values["scale_start"] = _infer_scale_start(item_values["scale"])
    return item_type.parse(item_values)


def _infer_scale_start(labels: Sequence[object]) -> int:
    """Return the first label if the labels are consecutive integers, and otherwise 1."""
    try:
        numbers = [int(str(label)) for label in labels]
    except ValueError:
        return 1
    is_consecutive = all(second == first + 1 for first, second in pairwise(numbers))
    return numbers[0] if numbers and is_consecutive else 1


def _resolve_item_references(
    values: Mapping[str, Any], key: str, items: Sequence[Item]
) -> list[str]:
    """Return the names of the Likert items that ``values[key]`` lists by number or by name."""
    items_by_reference = {str(number): item for number, item in enumerate(items, 1)}
    items_by_name = {item.name: item for item in items}
    names = []
    for reference in _get_list(values, key):
        candidates = items_by_name if isinstance(reference, str) else items_by_reference
        item = candidates.get(str(reference))
        if item is None:
            raise YokedError(
                f"{key} lists {reference!r}, which is neither the name of an item nor a number "
                f"from 1 to {len(items)}"
            )
        if not isinstance(item, LikertItem):
            raise YokedError(f"{key} lists item {reference!r}, which is not a Likert item")
        if item.name in names:
            raise YokedError(f"{key} lists item {reference!r} twice")
        names.append(item.name)
    return names
