"""A precompiled Stan header, which conda-forge's CmdStan lacks.

Without one, GCC parses all of Stan's library again for each program. The generated code is the
same either way.
"""

import hashlib
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from yoked.core.cache import get_cache_directory
from yoked.core.logs import get_logger
from yoked.modeling.stan.toolchain import (
    activate_cmdstan,
    get_path_without_spaces,
    is_managed_installation,
)

logger = get_logger(__name__)


def prepare_header(make_variables: Mapping[str, str]) -> dict[str, str]:
    """Precompile the header for `make_variables` once, and return the variables that include it.

    The result is empty if there is no such header. Programs then compile without it.
    """
    if sys.platform != "linux" or not is_managed_installation():
        # Only GCC ignores a header that does not match its flags.
        return {}
    key = hashlib.sha256(f"{activate_cmdstan()}{make_variables}".encode()).hexdigest()[:20]
    directory = get_path_without_spaces(get_cache_directory()) / "headers" / key
    directory.mkdir(parents=True, exist_ok=True)
    # GCC reads `model.hpp.gch` in place of this empty file, whose existence marks a finished build.
    header_path = directory / "model.hpp"
    with FileLock(directory / "lock"):
        if not header_path.exists():
            logger.info("Precompiling Stan's header (about half a minute, once).")
            _run_make(directory / "model.hpp.gch", make_variables)
            header_path.touch()
    return {"CXXFLAGS_PROGRAM": f"-include {header_path}"}


def _run_make(output_path: Path, make_variables: Mapping[str, str]) -> None:
    """Build `output_path` by CmdStan's own rule. After a failure it does not exist."""
    output_path.unlink(missing_ok=True)
    variables = {**make_variables, "PRECOMPILED_MODEL_HEADER": str(output_path)}
    command = ["make", *(f"{name}={value}" for name, value in variables.items()), str(output_path)]
    result = subprocess.run(command, cwd=activate_cmdstan(), capture_output=True, check=False)
    if result.returncode:
        logger.debug("The header was not precompiled: %s", result.stderr.decode(errors="replace"))
        output_path.unlink(missing_ok=True)
