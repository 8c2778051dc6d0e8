"""Strips what a terminal or a web page puts round a tool's output, keeping the line numbers."""

import re
from unicodedata import normalize

from designer.model.errors import InputError

_ESCAPES = re.compile(
    r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # A window title.
    r"|(?:\x1b|\^\[|\\e|\\033|\\x1b|\u241b|\ufffd)\[[0-9;?]*[A-Za-z]"
    r"|\x1b[()][AB0]"
)
_ESCAPE_MARKS = ("\x1b", "^[", "\\", "\u241b", "\ufffd")
_COLOUR_WITHOUT_ESCAPE = re.compile(r"\[[0-9]{1,2}(?:;[0-9]{1,3}){0,4}m")
_PROMPT = re.compile(
    r"^[ \t]*(?:\([\w.-]+\) )?(?:"
    r"\[?[\w.-]{1,64}@[\w.-]+(?:[: ][^\n$#%>,;\t]{0,200})?\]? ?[$#%>]"
    r"|[\w.-]{1,64}:[~/][^\n$#,;\t]{0,200}[$#]|(?:ba|z)?sh-[0-9.]+[$#]"
    r"|(?:PS )?[A-Z]:\\[^\n>]{0,200}>|PS [^\n>]{0,200}>|[$%\u276f\u279c](?= |$)|```|~~~"
    r").*$",
    re.MULTILINE,
)
_UNSEEN = {
    **dict.fromkeys((*range(9), 11, 12, *range(14, 32), 127, 0x200B, 0xFEFF)),
    **dict.fromkeys((0xA0, 0x2007, 0x202F, 0x3000), " "),
}
_HOST_PREFIX = re.compile(r"([A-Za-z0-9][\w.-]*):(?: |$)")


def cleaned(text: str) -> str:
    """Return text without colour codes, prompts, code fences and invisible characters."""
    text = normalize("NFC", text)
    if any(mark in text for mark in _ESCAPE_MARKS):
        text = _ESCAPES.sub("", text)
    return _PROMPT.sub("", _COLOUR_WITHOUT_ESCAPE.sub("", text).translate(_UNSEEN))


def by_host(text: str) -> dict[str, str]:
    """Split the output of pdsh or clush, whose lines each start with `host: `; else nothing."""
    lines: dict[str, list[str]] = {}
    for line in filter(str.strip, text.split("\n")):
        prefix = _HOST_PREFIX.match(line)
        if prefix is None:
            return {}
        lines.setdefault(prefix[1], []).append(line[prefix.end() :])
    return {host: "\n".join(own) for host, own in lines.items()}


def damaged(number: int, line: str, fix: str) -> InputError:
    """Return the error for a line that starts like one of a tool's own, but is not."""
    cause = f'this line is cut short or damaged: "{line.strip()[:60]}".'
    return InputError(cause, fix, f"line {number}")


def line_at(text: str, position: int) -> str:
    """Return the place of a character, for an error."""
    return f"line {text.count(chr(10), 0, position) + 1}"
