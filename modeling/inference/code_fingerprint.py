"""Hashes of Python code that ignore comments, docstrings and formatting.

A fingerprint covers some modules and, recursively, the modules that they import: those of yoked,
those of the same packages, and local files. It does not cover other installed libraries.
"""

import ast
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from yoked.core.files import compute_hash

_IGNORED_PACKAGES = ("yoked.core", "yoked.data")
"""They only load and store values, and a cache key holds those values themselves."""
_LIBRARY_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


class _ParsedSource(NamedTuple):
    code_hash: str
    imported_names: list[str]
    """Absolute or relative. `from a import b` gives `a` and `a.b`, in case `b` is a module."""


class _DocstringRemover(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_docstring = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return None if is_docstring else node


@cache
def compute_class_fingerprint(cls: type, interface: type) -> str:
    """Return the fingerprint of the modules that define `cls` and its bases up to `interface`."""
    module_names = [base.__module__ for base in cls.__mro__ if issubclass(base, interface)]
    return _compute_fingerprint(module_names)


def compute_callable_fingerprint(function: Callable[..., object]) -> str:
    """Return the fingerprint of the module that defines `function`, and of its name there.

    The arguments of a `partial`, and the state of a callable instance, count by their `repr`.
    """
    if isinstance(function, partial):
        function_fingerprint = compute_callable_fingerprint(function.func)
        return compute_hash(function_fingerprint, function.args, function.keywords)
    if not hasattr(function, "__qualname__"):
        function_type: type = type(function)
        return compute_hash(_compute_definition_fingerprint(function_type), function)
    return _compute_definition_fingerprint(function)


@cache
def _compute_definition_fingerprint(definition: Any) -> str:
    """Cached per function or class, so that one that a notebook redefines gets a new value."""
    return compute_hash(definition.__qualname__, _compute_fingerprint([definition.__module__]))


@cache
def compute_module_fingerprint(module_name: str) -> str:
    """Return the fingerprint of a module that has been imported."""
    return _compute_fingerprint([module_name])


def _compute_fingerprint(module_names: list[str]) -> str:
    """Return a random value if a source is unavailable, as in a notebook, so nothing matches it."""
    paths = {}
    for name in module_names:
        file_name = getattr(sys.modules.get(name), "__file__", None)
        if file_name is None:
            return uuid4().hex
        paths[name] = Path(file_name)
    try:
        return compute_hash(*sorted(_iterate_code_hashes(paths)))
    except OSError:
        return uuid4().hex


def _iterate_code_hashes(root_paths: dict[str, Path]) -> Iterator[str]:
    """Yield the hash of each module in `root_paths`, and of each that is imported from them."""
    package_names = {"yoked", *(name.partition(".")[0] for name in root_paths)}
    pending_modules = list(root_paths.items())
    visited_names = set(root_paths)
    while pending_modules:
        module_name, path = pending_modules.pop()
        source = _parse_source(path.read_bytes())
        yield source.code_hash
        package_name = module_name if path.stem == "__init__" else module_name.rpartition(".")[0]
        for name in set(_resolve_names(source.imported_names, package_name)) - visited_names:
            visited_names.add(name)
            if _is_covered(name, package_names) and (imported_path := _find_source_path(name)):
                pending_modules.append((name, imported_path))


@cache
def _parse_source(source: bytes) -> _ParsedSource:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:
        # For example, an extension module.
        return _ParsedSource(compute_hash(source), [])
    imported_names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported_names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent_name = "." * node.level + (node.module or "")
            prefix = f"{parent_name}." if node.module else parent_name
            imported_names += [parent_name, *(prefix + alias.name for alias in node.names)]
    # The output of `unparse` differs less between Python versions than that of `dump`.
    code = ast.unparse(_DocstringRemover().visit(tree))
    return _ParsedSource(compute_hash(code), imported_names)


def _resolve_names(names: Iterable[str], package_name: str) -> Iterator[str]:
    for name in names:
        try:
            yield resolve_name(name, package_name)
        except ImportError:
            continue


def _is_covered(module_name: str, package_names: set[str]) -> bool:
    # The top-level package only re-exports names, and its imports would lead to every module.
    if module_name == "yoked":
        return False
    if any(f"{module_name}.".startswith(f"{name}.") for name in _IGNORED_PACKAGES):
        return False
    top_level_name = module_name.partition(".")[0]
    return top_level_name in package_names or _is_local(top_level_name)


def _is_local(top_level_name: str) -> bool:
    """Return whether a module or package is neither installed nor in the standard library."""
    if top_level_name in sys.stdlib_module_names:
        return False
    spec = _find_module_spec(top_level_name)
    if spec is None:
        return False
    locations = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return all(_LIBRARY_DIRECTORY_NAMES.isdisjoint(Path(path).parts) for path in locations)


def _find_source_path(module_name: str) -> Path | None:
    spec = _find_module_spec(module_name)
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _find_module_spec(module_name: str) -> ModuleSpec | None:
    """Locate a module. This imports its parent packages, but no other module."""
    parent_name = module_name.rpartition(".")[0]
    if parent_name:
        parent_spec = _find_module_spec(parent_name)
        if parent_spec is None or parent_spec.submodule_search_locations is None:
            return None
    try:
        return find_spec(module_name)
    except ImportError, ValueError:
        return None
