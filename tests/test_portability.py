"""Requirements of other platforms, as far as they can be checked on this one."""

import os
import tomllib
from pathlib import Path

from rattler.platform import Subdir

from yoked.modeling.stan import toolchain

from helpers import fit_briefly, run_command, simulate_records


def test_make_is_added_to_path_on_windows(tmp_path, monkeypatch):
    install_prefix = tmp_path / "cmdstan-2.39"
    install_prefix.mkdir()
    (install_prefix / "complete").touch()
    monkeypatch.setenv("YOKED_CACHE", str(tmp_path))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(toolchain, "_find_user_installation", lambda: None)
    monkeypatch.setattr(Subdir, "current", lambda: Subdir("win-64"))
    toolchain.activate_cmdstan.__wrapped__()
    assert str(install_prefix / "Library/usr/bin") in os.environ["PATH"].split(os.pathsep)


def test_redirected_output_is_utf8_under_any_locale(tmp_path):
    fit_briefly(simulate_records(tmp_path, "restless", episodes=3), tmp_path / "fits")
    arguments = ["compare", tmp_path / "fits", "--out", tmp_path]
    environment = {**os.environ, "LC_ALL": "POSIX", "PYTHONCOERCECLOCALE": "0"}
    assert "−" in run_command(*arguments, env=environment)


def test_characters_missing_from_the_output_encoding_are_escaped(tmp_path):
    simulate_records(tmp_path, "restless", id="φ")
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "\\u03c6" in run_command("summary", tmp_path, env=environment)


def test_minimum_pydantic_version_supports_cmdstanpy():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    (requirement,) = [name for name in project["dependencies"] if name.startswith("pydantic")]
    _, _, minimum_version = requirement.partition(">=")
    assert tuple(map(int, minimum_version.split("."))) >= (2, 11)
