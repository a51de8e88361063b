"""Loggers for status messages, which go to standard error by default.

``logging.getLogger("yoked").setLevel(logging.WARNING)`` hides all but the warnings.
"""

import logging
import sys


class _StandardErrorHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because notebooks and callers redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


_package_logger = logging.getLogger("yoked")
_package_logger.addHandler(_StandardErrorHandler())
_package_logger.propagate = False
if _package_logger.level == logging.NOTSET:
    _package_logger.setLevel(logging.INFO)


def get_logger(module_name: str) -> logging.Logger:
    """Return the logger of a module, which passes its records to that of the package."""
    return logging.getLogger(module_name)
