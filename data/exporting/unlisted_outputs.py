"""Recognising a command's outputs where no manifest lists them, as after release 0.1.0."""

import base64
from pathlib import Path

_REPORT_SIGNATURE = b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\""
"""Occurs in every HTML report."""
_GENERATOR_TAG = b'<meta name="generator" content="yoked'
"""Occurs only in reports that were written together with a manifest."""
_TIMESTAMP_RESOLUTION_SECONDS = 2


def is_unlisted_output(path: Path, new_content: bytes, main_path: Path) -> bool:
    """Return whether the file at `path` is an unedited output, which `new_content` may replace.

    `main_path` is the main output file of the command, such as its HTML report.
    """
    content = path.read_bytes()
    lines = content.splitlines()
    new_lines = new_content.splitlines()
    if content == new_content or _is_column_prefix(lines, new_lines):
        return bool(content)
    report = _read_unlisted_report(main_path)
    if report is None:
        return False
    if path.suffix == ".csv":
        # The report was written last, so a table with a later timestamp has been edited.
        seconds_after_report = path.stat().st_mtime - main_path.stat().st_mtime
        has_same_header = _is_column_prefix(lines[:1], new_lines[:1])
        return has_same_header and seconds_after_report < _TIMESTAMP_RESOLUTION_SECONDS
    if path == main_path:
        return True
    # A report embeds each of its figures.
    return bool(content) and base64.b64encode(content) in report


def _read_unlisted_report(path: Path) -> bytes | None:
    """Return the file's content if it is an HTML report that was written without a manifest."""
    if path.suffix != ".html" or not path.is_file():
        return None
    content = path.read_bytes()
    return content if _REPORT_SIGNATURE in content and _GENERATOR_TAG not in content else None


def _is_column_prefix(lines: list[bytes], new_lines: list[bytes]) -> bool:
    """Return whether the CSV `new_lines` only append a few columns, as later releases may."""
    if not lines or len(lines) != len(new_lines):
        return False
    has_majority_of_columns = 2 * lines[0].count(b",") > new_lines[0].count(b",")
    return has_majority_of_columns and all(
        (new_line + b",").startswith(line + b",")
        for line, new_line in zip(lines, new_lines, strict=True)
    )
