"""Keeps text that no file type can hold out of them all."""

import re

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BREAKS = re.compile("[ \t-\r\u2028\u2029]+")


def printable(text: str) -> str:
    """Return text on one line, with a mark in place of each control character."""
    return _UNPRINTABLE.sub("\ufffd", _BREAKS.sub(" ", text))
