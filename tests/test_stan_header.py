"""The precompiled header, which GCC would silently ignore under other flags."""

import subprocess
import sys

import pytest

from yoked.modeling.stan import compiler
from yoked.modeling.stan.header import prepare_header
from yoked.modeling.stan.toolchain import activate_cmdstan, is_managed_installation


def test_compiler_loads_the_precompiled_header(tmp_path):
    if sys.platform != "linux" or not is_managed_installation():
        pytest.skip("only yoked's own CmdStan on Linux has this header")
    variables = compiler._CPP_OPTIONS | prepare_header(compiler._CPP_OPTIONS)
    # This source includes nothing, so only the precompiled header can declare the type.
    (tmp_path / "probe.hpp").write_text("stan::math::var* pointer;\n")
    assignments = [f"{name}={value}" for name, value in variables.items()]
    command = ["make", *assignments, tmp_path / "probe.o"]
    result = subprocess.run(command, cwd=activate_cmdstan(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
