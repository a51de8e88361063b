"""Progress bars."""

import sys
from typing import NoReturn

from tqdm import tqdm


def make_progress_bar(
    description: str, total: int | None, unit: str, initial: int = 0
) -> tqdm[NoReturn]:
    """Return a bar on standard error that appears after a second, and rarely updates a log file."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        desc=description, total=total, initial=initial, unit=unit, delay=1, mininterval=interval
    )
