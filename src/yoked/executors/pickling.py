"""Pickling the lazy imports of code that is sent to workers by value.

cloudpickle copies the globals that a plugin's or a notebook's functions use, and fails on a lazy
import that is still unresolved.
"""

import copyreg
import operator
from types import LazyImportType
from typing import Any


def register_lazy_import_reducer() -> None:
    """Make a lazy import pickle as the object that it imports."""
    copyreg.pickle(LazyImportType, _reduce_lazy_import)


def _reduce_lazy_import(lazy_import: LazyImportType) -> tuple[Any, ...]:
    return operator.getitem, ([lazy_import.resolve()], 0)
