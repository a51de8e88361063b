"""Upper bounds on the space that a text needs. The flow does not know the renderer's font."""

import re
import unicodedata

LINE_SPACING = 1.4
"""The distance between two lines, as a multiple of the font size."""

_MIN_WRAPPED_LINE_LENGTH = 60
_LIST_MARKER = re.compile(r"[-*•–]\s|\d{1,2}[.)]\s")


def reflow_text(text: str) -> str:
    """Remove indentation, and the line breaks that only keep a study file's lines short.

    Empty lines, list items and breaks after short lines, as in an address, are kept.
    """
    paragraphs: list[str] = []
    previous_line = ""
    for raw_line in text.strip().splitlines():
        line = raw_line.replace("\t", " ").strip()
        if line and len(previous_line) >= _MIN_WRAPPED_LINE_LENGTH and not _LIST_MARKER.match(line):
            paragraphs[-1] += f" {line}"
        elif line or previous_line:
            paragraphs.append(line)
        previous_line = line
    return "\n".join(paragraphs)


def break_long_words(text: str, font_size: float, width: float) -> str:
    """Insert spaces into each word that is wider than `width`, such as a URL."""

    def break_word(match: re.Match[str]) -> str:
        parts = [""]
        for character in match[0]:
            if _measure_width(parts[-1] + character) * font_size > width:
                parts.append("")
            parts[-1] += character
        return " ".join(parts)

    return re.sub(r"[^ \n]+", break_word, text)


def measure_height(text: str, font_size: float, width: float) -> float:
    """Return the height of `text` when it is wrapped to `width`; 0 if it is empty."""
    line_count = sum(len(_wrap_paragraph(line, width / font_size)) for line in text.splitlines())
    return line_count * LINE_SPACING * font_size


def split_text(text: str, font_size: float, width: float, height: float) -> tuple[str, str]:
    """Return the start of `text` that fits into `width` by `height`, and the remainder.

    A paragraph is only split if less than half of the lines would be filled without it.
    """
    max_line_count = int(height / (LINE_SPACING * font_size))
    paragraphs = text.split("\n")
    line_count = 0
    for index, paragraph in enumerate(paragraphs):
        lines = _wrap_paragraph(paragraph, width / font_size)
        free_line_count = max_line_count - line_count
        if len(lines) > free_line_count:
            kept_count = free_line_count if free_line_count > max_line_count / 2 else 0
            start = [*paragraphs[:index], " ".join(lines[:kept_count])]
            remainder = [" ".join(lines[kept_count:]), *paragraphs[index + 1 :]]
            return "\n".join(start).strip(), "\n".join(remainder).strip()
        line_count += len(lines)
    return text, ""


def _wrap_paragraph(paragraph: str, max_width: float) -> list[str]:
    """Return the lines of `paragraph`. `max_width` is a multiple of the font size."""
    first_word, *words = paragraph.split(" ")
    lines = [first_word]
    for word in words:
        extended_line = f"{lines[-1]} {word}"
        if _measure_width(extended_line) <= max_width:
            lines[-1] = extended_line
        else:
            lines.append(word)
    return lines


def _measure_width(text: str) -> float:
    """Return the width of `text` in a wide sans-serif font, as a multiple of the font size."""
    return sum(map(_measure_character, text))


def _measure_character(character: str) -> float:
    if character in " .,:;'!|ijlI":
        return 0.3
    if character in "frt()-/":
        return 0.42
    if character in "mwMW@%—…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.76 if character.isupper() else 0.62
