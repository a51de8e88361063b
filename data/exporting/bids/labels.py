"""Creating, comparing and parsing the labels of BIDS entities."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from yoked.core.errors import YokedError

Entities = Mapping[str, list[str]]
"""The labels that are allowed for entities such as `ses`."""

_ENTITY_PATTERN = r"([a-z]+)-([a-zA-Z0-9+]+)"


def make_label(name: str, used_labels: Collection[str] = ()) -> str:
    """Return letters and digits only, different from `used_labels` in any letter case."""
    base_label = re.sub("[^a-zA-Z0-9]", "", unicodedata.normalize("NFKD", name)) or "x"
    lowercase_labels = {used_label.lower() for used_label in used_labels}
    label = base_label
    suffix_number = 1
    while label.lower() in lowercase_labels:
        suffix_number += 1
        label = f"{base_label}x{suffix_number}"
    return label


def normalize_label(name: str) -> str:
    """Return a key that ignores punctuation, letter case and leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", make_label(name).lower())


def parse_entities(text: str) -> list[tuple[str, str]]:
    """Return the entity and label of each `entity-label` in `text`."""
    return re.findall(_ENTITY_PATTERN, text)


def select_entities(labels: Mapping[str, str], names: Sequence[str]) -> Entities:
    """Return the entities that `labels` assigns to the records with all of `names`.

    A key of `labels` is a selector: a group, player, condition or task, or several in that order,
    joined by slashes.
    """
    entities = defaultdict(list)
    for selector, text in labels.items():
        if not re.fullmatch(rf"{_ENTITY_PATTERN}(_{_ENTITY_PATTERN})*", text):
            raise YokedError(
                f"--label takes BIDS entities, as in {selector}=ses-01_task-slots, not {text!r}"
            )
        if is_selected(selector, names):
            for entity, label in parse_entities(text):
                entities[entity].append(label)
    return dict(entities)


def is_selected(selector: str, names: Sequence[str]) -> bool:
    """Return whether `selector` is one of `names`, or its components are a subsequence of them."""
    remaining_names = iter(names)
    return selector in names or all(name in remaining_names for name in selector.split("/"))
