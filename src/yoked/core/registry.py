"""Registries by name and by type, which plugins can extend."""

import re
from collections.abc import Iterable, Mapping

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.core.plugins import load_configured_plugins


class Registry[Item]:
    """Items by name. A registered item takes precedence over a built-in one of its name.

    Parameters
    ----------
    category
        What error messages call an item, such as "task".
    reserved
        The names that cannot be registered.
    """

    def __init__(
        self, category: str, built_in: Mapping[str, Item], reserved: Iterable[str] = ()
    ) -> None:
        self.category = category
        self.built_in = built_in
        self._reserved_names = set(reserved)
        self._registered: dict[str, Item] = {}

    def register(self, name: str, item: Item) -> Item:
        if name in self._reserved_names:
            raise YokedError(f"{name!r} cannot name a {self.category}: that name is reserved")
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise YokedError(
                f"{name!r} cannot name a {self.category}: use lowercase letters, digits and _"
            )
        self._registered[name] = item
        return item

    def load_items(self) -> dict[str, Item]:
        """Return all items, after loading any plugins that could register more."""
        load_configured_plugins()
        return {**self.built_in, **self._registered}

    def get(self, name: str) -> Item:
        items = self.load_items()
        if name not in items:
            error = make_unknown_name_error(self.category, name, items)
            raise YokedError(f"{error}; --plugin FILE registers others")
        return items[name]


class TypeRegistry[Item]:
    """Items by class, such as the solver or the scene of each task type."""

    def __init__(self, built_in: Mapping[type, Item]) -> None:
        self._items = {_get_key(cls): item for cls, item in built_in.items()}

    def register(self, cls: type, item: Item) -> Item:
        self._items[_get_key(cls)] = item
        return item

    def find_exact(self, cls: type) -> Item | None:
        """Return the item of `cls` itself, if any."""
        load_configured_plugins()
        return self._items.get(_get_key(cls))

    def find(self, cls: type) -> Item | None:
        """Return the item of `cls`, or else that of its nearest base class with one."""
        for base in cls.__mro__:
            if (item := self.find_exact(base)) is not None:
                return item
        return None


def _get_key(cls: type) -> str:
    # A worker receives a plugin's class by value, as a copy of the one that its plugin registers.
    return f"{cls.__module__}.{cls.__qualname__}"
