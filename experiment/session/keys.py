"""Key names, as the window reports them. A name is a position on the US keyboard."""

import re
import string
import sys
from difflib import get_close_matches

from yoked.core.errors import YokedError

_NAMES_BY_CHARACTER = {
    "-": "minus",
    "=": "equal",
    "[": "bracketleft",
    "]": "bracketright",
    "\\": "backslash",
    ";": "semicolon",
    "'": "apostrophe",
    "`": "quoteleft",
    ",": "comma",
    ".": "period",
    "/": "slash",
}
_ALIASES = {
    **_NAMES_BY_CHARACTER,
    "←": "left",
    "→": "right",
    "↑": "up",
    "↓": "down",
    "+": "add",
    "*": "multiply",
    "<": "less",
    "del": "delete",
    "dot": "period",
    "enter": "return",
    "equals": "equal",
    "esc": "escape",
    "grave": "quoteleft",
    "loption": "lalt",
    "roption": "ralt",
    "spacebar": "space",
}
_PORTABLE_NAMES = {
    *string.ascii_lowercase,
    *string.digits,
    *(f"f{number}" for number in range(1, 13)),
    *_NAMES_BY_CHARACTER.values(),
    *("left", "right", "up", "down", "home", "end", "pageup", "pagedown", "delete"),
    *("space", "return", "escape", "tab", "backspace", "lshift", "lctrl", "lalt", "ralt"),
    *("numlock", "add", "subtract", "multiply", "divide"),
}
_PC_NAMES = {"capslock", "insert", "menu", "pause", "rctrl", "scrolllock"}
_NAMES_BY_PLATFORM = {
    "win32": {*_PC_NAMES, "lwindows", "rwindows", "pound"},
    "darwin": {
        *(f"f{number}" for number in range(13, 20)),
        *("decimal", "function", "lcommand", "rcommand", "rshift"),
    },
    "linux": {*_PC_NAMES, "decimal", "less", "rshift"},
}


def list_key_names(platform: str = sys.platform) -> list[str]:
    """Return the names that can arrive on `platform`. The keypad's digits are plain digits."""
    return sorted(_PORTABLE_NAMES | _NAMES_BY_PLATFORM.get(platform, _NAMES_BY_PLATFORM["linux"]))


def normalize_key_name(text: str) -> str:
    """Return the name for a spelling such as "T", "=", "num_5", "Page Up" or "left arrow"."""
    name = text.strip().lower()
    if len(name) > 1:
        name = re.sub(r"(?<=\w)[ _-]+(?=\w)| ", "", name)
        name = re.sub(r"^(numpad|keypad|kp|num(?!lock)|arrow)|(arrow)?key$|arrow$", "", name)
        name = re.sub(r"^([lr])(?:eft|ight)(?=shift|ctrl|alt|option|command|windows)", r"\1", name)
    return _ALIASES.get(name, name)


def parse_key_name(text: str, setting_name: str) -> str:
    """Return the normalized name of `text`, and raise if no key of this computer has it."""
    name = normalize_key_name(text)
    valid_names = list_key_names()
    if name in valid_names:
        return name
    matches = get_close_matches(name, valid_names, n=1)
    hint = f" (did you mean {matches[0]!r}?)" if matches else ""
    long_names = [valid_name for valid_name in valid_names if len(valid_name) > 1]
    raise YokedError(
        f"{setting_name}: no key on this computer is named {text.strip()!r}{hint}; name it by its "
        f"position on a US keyboard: a-z, 0-9, {', '.join(long_names)}"
    )
