"""Reading a function's annotations without resolving the lazy imports that they name.

`inspect.signature` and every format of `annotationlib` resolve them, which would make
`yoked --help` import pandas and Stan.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable
from types import FunctionType, LazyImportType
from typing import Any, TypeAliasType


class _UnresolvedMeta(type):
    def __getattr__(cls, name: str) -> type:
        # `typing` probes its arguments for private and special attributes.
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __getitem__(cls, parameters: object) -> type:
        return cls


class _Unresolved(metaclass=_UnresolvedMeta):
    """Replaces a lazily imported module or type, and any attribute or subscript of it."""


def read_annotations(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the annotations by name, each with its outermost `type` alias expanded.

    A name that is lazily imported and still unresolved evaluates to a placeholder type, so the
    arguments of `Option` and `Argument` must use only eagerly imported names.
    """
    if function.__annotate__ is None:
        return {}
    annotations = _evaluate_without_imports(function.__annotate__)
    return {name: _expand_alias(annotation) for name, annotation in annotations.items()}


def read_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature of `function`, with the annotations from `read_annotations`."""
    function_copy = _copy_function(inspect.unwrap(function), {})
    function_copy.__annotations__ = read_annotations(function)
    return inspect.signature(function_copy)


def _expand_alias(annotation: object) -> object:
    if isinstance(annotation, TypeAliasType):
        return _evaluate_without_imports(annotation.evaluate_value)
    return annotation


def _evaluate_without_imports(evaluate: Any) -> Any:
    """Call the function that the compiler generated for annotations or for a `type` alias."""
    namespace = {
        name: _Unresolved if isinstance(value, LazyImportType) else value
        for name, value in evaluate.__globals__.items()
    }
    return _copy_function(evaluate, namespace)(Format.VALUE)


def _copy_function(function: Any, namespace: dict[str, Any]) -> FunctionType:
    return FunctionType(
        function.__code__,
        namespace,
        argdefs=function.__defaults__,
        closure=function.__closure__,
        kwdefaults=function.__kwdefaults__,
    )
