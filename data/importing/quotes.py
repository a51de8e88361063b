"""Repairing unescaped double quotes in delimited text, which would merge rows into one cell."""

import re
from typing import NamedTuple

_LINE_BREAK = re.compile(r"\r\n?|\n")


class RepairedText(NamedTuple):
    text: str
    warnings: list[str]


def escape_stray_quotes(text: str, separator: str, column_count: int) -> RepairedText:
    """Escape each quote at the start of a cell that does not open a quoted cell."""
    if '"' not in text or not any(line.count('"') % 2 for line in _LINE_BREAK.split(text)):
        return RepairedText(text, [])
    boundaries = rf"{re.escape(separator)}\r\n"
    quoted_cell = re.compile(rf'(?<![^{boundaries}])"(?P<content>(?:[^"]|"")*+)(?P<end>"?)')
    cell_end = re.compile(rf" *(?:[{boundaries}]|\Z)")
    unquoted_cell = re.compile(rf"[^{boundaries}]*")

    parts = []
    stray_count = 0
    ambiguous_count = 0
    position = 0
    while match := quoted_cell.search(text, position):
        is_stray = not match["end"]
        if not is_stray and _LINE_BREAK.search(match["content"]):
            if not cell_end.match(text, match.end()):
                is_stray = True
            elif _spans_complete_rows(match, separator, column_count):
                # One of the two quotes is a cell of its own.
                is_stray = bool(re.search(rf"\A[{boundaries}]|[{boundaries}]\Z", match["content"]))
                ambiguous_count += not is_stray
        if is_stray:
            cell = unquoted_cell.match(text, match.start())
            assert cell is not None
            escaped_cell = cell[0].replace('"', '""')
            parts.append(f'{text[position : cell.start()]}"{escaped_cell}"')
            position = cell.end()
            stray_count += 1
        else:
            parts.append(text[position : match.end()])
            position = match.end()
    parts.append(text[position:])

    warnings = []
    if stray_count:
        warnings.append(f"{stray_count} unpaired quotes were read as text")
    if ambiguous_count:
        warnings.append(
            f"{ambiguous_count} quoted cells span lines that look like rows; if they are rows, "
            "remove those quotes"
        )
    return RepairedText("".join(parts), warnings)


def _spans_complete_rows(match: re.Match[str], separator: str, column_count: int) -> bool:
    """Return whether each line that the quoted cell `match` touches has `column_count` cells."""
    text = match.string
    start = text.rfind("\n", 0, match.start()) + 1
    start = max(start, text.rfind("\r", start, match.start()) + 1)
    next_break = _LINE_BREAK.search(text, match.end())
    end = next_break.start() if next_break else len(text)
    before, after = (
        re.sub(r'"[^"]*"', "", part)
        for part in (text[start : match.start()], text[match.end() : end])
    )
    lines = _LINE_BREAK.split(before + match[0] + after)
    return all(line.count(separator) == column_count - 1 for line in lines if line.strip())
