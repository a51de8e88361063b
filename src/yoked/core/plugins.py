"""Loading plugins, from Python files and from installed packages."""

import os
import sys
import traceback
from functools import cache
from importlib import metadata, util
from pathlib import Path

lazy import cloudpickle

from yoked.core.errors import YokedError
from yoked.core.files import PathLike, compute_hash

_ENVIRONMENT_VARIABLE = "YOKED_PLUGINS"
_ENTRY_POINT_GROUP = "yoked.plugins"

_loaded_paths: set[Path] = set()
_loaded_entry_points: set[str] = set()


def load_plugin(path: PathLike) -> None:
    """Run a Python file that registers tasks, players or terms, here and in worker processes."""
    resolved_path = Path(path).resolve()
    _load_file(resolved_path)
    paths = dict.fromkeys([*_list_configured_paths(), str(resolved_path)])
    os.environ[_ENVIRONMENT_VARIABLE] = os.pathsep.join(paths)


def load_configured_plugins() -> None:
    """Load installed plugins and those of a parent process, each at most once."""
    for entry_point in _list_entry_points():
        _load_entry_point(entry_point)
    for path in _list_configured_paths():
        if Path(path) not in _loaded_paths:
            _load_file(Path(path).resolve())


def _list_configured_paths() -> list[str]:
    paths = os.environ.get(_ENVIRONMENT_VARIABLE, "").split(os.pathsep)
    return [path for path in paths if path]


@cache
def _list_entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=_ENTRY_POINT_GROUP)


def _load_entry_point(entry_point: metadata.EntryPoint) -> None:
    if entry_point.value in _loaded_entry_points:
        return
    _loaded_entry_points.add(entry_point.value)
    try:
        entry_point.load()
    except Exception as error:
        _loaded_entry_points.remove(entry_point.value)
        raise YokedError(f"the installed plugin {entry_point.name} failed: {error!r}") from error


def _load_file(path: Path) -> None:
    if path in _loaded_paths:
        return
    spec = util.spec_from_file_location(f"yoked_plugin_{compute_hash(str(path))}", path)
    if not (spec and spec.loader and path.is_file()):
        raise YokedError(f"the plugin {path} is not a Python file")
    _loaded_paths.add(path)
    module = util.module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        _loaded_paths.remove(path)
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == str(path)]
        location = f" at line {line_numbers[-1]}" if line_numbers else ""
        raise YokedError(f"the plugin {path} failed{location}: {error!r}") from error

    # Workers cannot import this module by name, so its classes are pickled by value.
    cloudpickle.register_pickle_by_value(module)
