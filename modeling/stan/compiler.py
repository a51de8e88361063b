"""Compiling each Stan program once, into the user's cache."""

import hashlib
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cmdstanpy
from filelock import FileLock

from yoked.core.cache import get_cache_directory
from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.modeling.stan.header import prepare_header
from yoked.modeling.stan.program import strip_comments
from yoked.modeling.stan.toolchain import activate_cmdstan

logger = get_logger(__name__)

# CmdStan's switch for these flags would rebuild files inside its installation.
_NO_CHECK_FLAGS = "-DSTAN_NO_RANGE_CHECKS -DNDEBUG -fno-math-errno"
# GCC's default inlining budget can run out before Stan's allocator, which costs a sixth in speed.
_INLINING_FLAGS = "-O2 --param=inline-unit-growth=300"
_CPP_OPTIONS = {"CPPFLAGS_OPTIM": f"{_NO_CHECK_FLAGS} {_INLINING_FLAGS}"}
_MAX_PARALLEL_COMPILATIONS = 2
_MIN_PROGRAM_COUNT_FOR_HEADER = 2
"""Precompiling the header takes longer than it saves on one program."""


def compile_programs(programs: Iterable[str]) -> dict[str, Path]:
    """Return the executable of each distinct program source, compiling those not in the cache."""
    distinct_programs = list(dict.fromkeys(programs))
    if distinct_programs:
        activate_cmdstan()
    with cmdstanpy.disable_logging(), ThreadPoolExecutor(_MAX_PARALLEL_COMPILATIONS) as pool:
        executables = pool.map(_compile_program, distinct_programs)
        return dict(zip(distinct_programs, executables, strict=True))


def _compile_program(program: str) -> Path:
    build_inputs = f"{activate_cmdstan()}{_CPP_OPTIONS}{strip_comments(program)}"
    key = hashlib.sha256(build_inputs.encode()).hexdigest()[:20]
    directory = get_cache_directory() / "programs" / key
    directory.mkdir(parents=True, exist_ok=True)
    source_path = directory / "yoked.stan"
    with FileLock(directory / "lock"):
        if not (directory / "complete").exists():
            logger.info("Compiling a Stan program (about half a minute, once).")
            source_path.write_text(program)
            _run_compiler(source_path)
            (directory / "complete").touch()
    return source_path.with_suffix(".exe" if sys.platform == "win32" else "")


def _run_compiler(source_path: Path) -> None:
    cpp_options = dict(_CPP_OPTIONS)
    program_count = len(list(source_path.parents[1].iterdir()))
    if program_count >= _MIN_PROGRAM_COUNT_FOR_HEADER:
        cpp_options |= prepare_header(_CPP_OPTIONS)
    try:
        cmdstanpy.compile_stan_file(source_path, force=True, cpp_options=cpp_options)
    except (ValueError, RuntimeError) as error:
        log_path = source_path.with_name("compiler.log")
        log_path.write_text(str(error))
        raise YokedError(
            f"CmdStan at {activate_cmdstan()} could not compile {source_path}; it needs make and "
            f"a C++ compiler, and its messages are in {log_path}"
        ) from None
