"""Type registries, logging and overwrite protection."""

import logging

import pytest

import yoked
from yoked.core.files import raise_if_exists, write_atomically
from yoked.core.logs import get_logger
from yoked.core.registry import TypeRegistry


class Base:
    pass


class Child(Base):
    pass


class Grandchild(Child):
    pass


def test_type_registry_falls_back_on_the_nearest_base_class():
    registry = TypeRegistry({Base: "base"})
    assert registry.find(Grandchild) == "base"
    registry.register(Child, "child")
    assert registry.find(Grandchild) == "child"
    assert registry.find(Base) == "base"
    assert registry.find_exact(Grandchild) is None
    assert registry.find(int) is None


def test_registered_item_replaces_a_built_in_item():
    registry = TypeRegistry({Base: "built-in"})
    registry.register(Base, "plugin")
    assert registry.find_exact(Base) == "plugin"


def test_type_registry_finds_a_class_that_was_pickled_by_value():
    class_copy = type("Base", (), {"__module__": Base.__module__})
    assert TypeRegistry({Base: "base"}).find(class_copy) == "base"


def test_package_logger_level_hides_info_messages(capsys, caplog):
    logger = get_logger("yoked.example")
    logger.info("visible status")
    with caplog.at_level(logging.WARNING, logger="yoked"):
        logger.info("hidden status")
        logger.warning("visible warning")
    output = capsys.readouterr()
    assert output.err == "visible status\nvisible warning\n"
    assert output.out == ""


def test_overwrite_error_has_the_hint_and_the_parameter(tmp_path):
    path = tmp_path / "result.csv"
    raise_if_exists(path)
    path.touch()
    with pytest.raises(yoked.YokedError, match=r"never overwritten; give another `out`$") as error:
        raise_if_exists(path, "give another `out`", parameter="out")
    assert error.value.parameter == "out"


def test_exclusive_write_keeps_a_file_that_appears_meanwhile(tmp_path):
    path = tmp_path / "result.csv"
    with (
        pytest.raises(yoked.YokedError, match="never overwritten"),
        write_atomically(path, replace=False) as temporary_path,
    ):
        temporary_path.write_text("new")
        path.write_text("concurrent")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "concurrent"
