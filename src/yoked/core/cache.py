"""The user's cache, for files that are expensive to build and can always be rebuilt."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return `YOKED_CACHE` or else the platform's cache directory, creating it if needed."""
    directory = Path(os.environ.get("YOKED_CACHE") or user_cache_path("yoked")).absolute()
    directory.mkdir(parents=True, exist_ok=True)
    return directory
