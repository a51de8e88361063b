"""The built wheel, installed in an environment that cannot import yoked from the clone."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
TOP_LEVEL_PACKAGES = ["agents", "data", "experiment", "modeling", "stimuli"]
API_SCRIPT = """
import sys
import yoked
import yoked.data

path = yoked.run("restless", player="rnn", episodes=2, seed=0, out=sys.argv[1])
print(len(yoked.load(path)))
print(yoked.data.__file__)
"""


def run_in_clone(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        command, cwd=REPOSITORY, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_in_clone(sys.executable, "-m", "build", "--installer=uv", "--outdir", directory)
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module")
def environment_directory(wheel_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory, symlinks=True)
    pip_command = [sys.executable, "-m", "pip", "--python", directory / "bin/python"]
    run_in_clone(*pip_command, "install", "--no-deps", "--no-index", wheel_path)
    # This shares the dependencies. The .pth file of the editable install is not processed.
    site_packages = next(directory.glob("lib/*/site-packages"))
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return directory


def test_wheel_contains_exactly_the_package_files(wheel_path):
    directories = {Path("yoked", name): REPOSITORY / name for name in TOP_LEVEL_PACKAGES}
    directories[Path("yoked")] = REPOSITORY / "src/yoked"
    expected = {
        (prefix / path.relative_to(directory)).as_posix()
        for prefix, directory in directories.items()
        for path in directory.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    with zipfile.ZipFile(wheel_path) as wheel:
        actual = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert actual == expected


def test_installed_api_works_from_the_root_of_the_clone(environment_directory, tmp_path):
    output = run_in_clone(environment_directory / "bin/python", "-c", API_SCRIPT, tmp_path)
    row_count, module_path = output.splitlines()
    assert row_count == "600"
    assert Path(module_path).is_relative_to(environment_directory)


def test_installed_command_finds_its_templates(environment_directory, tmp_path):
    executable = environment_directory / "bin/yoked"
    assert "model {" in run_in_clone(executable, "program", "kalman+EDP")
    run_in_clone(executable, "study", tmp_path / "study.toml", "--new")
    run_in_clone(executable, "compare", "tests/formats/fits", "--out", tmp_path / "report")
    assert "<html" in (tmp_path / "report/report.html").read_text()
