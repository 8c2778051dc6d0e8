"""Finds the line of a design file on which a value is written."""

import json
import re
from collections.abc import Iterator

from designer.model.errors import Place

_BETWEEN_VALUES = re.compile(r"[\s,:]*")


class LineIndex:
    """Locates paths in valid JSON text, scanning each list or object once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._children: dict[int, dict[str | int, tuple[int, int]]] = {}

    def of(self, path: Place) -> int:
        """Return the line of the value at `path`, or of as much of the path as is written."""
        label = start = self._skip(0)
        for step in path:
            if start not in self._children:
                self._children[start] = dict(self._scan(start))
            if step not in self._children[start]:
                break
            label, start = self._children[start][step]
        return self._text.count("\n", 0, label) + 1

    def _skip(self, position: int) -> int:
        match = _BETWEEN_VALUES.match(self._text, position)
        return match.end() if match else position

    def _scan(self, start: int) -> Iterator[tuple[str | int, tuple[int, int]]]:
        """Yield each key or index of a container, with where its label and its value begin."""
        text, decode = self._text, json.JSONDecoder().raw_decode
        position, index = self._skip(start + 1), 0
        while text[start] in "[{" and text[position] not in "]}":
            label, key = position, index
            if text[start] == "{":
                key, position = decode(text, position)
                position = self._skip(position)
            yield key, (label, position)
            position, index = self._skip(decode(text, position)[1]), index + 1


def line_of_place(text: str, place: str) -> int:
    """Return the line that an error's place, such as `links[3].type` or `line 7`, points at."""
    if match := re.match(r"line ([0-9]+)", place):
        return int(match[1])
    steps = re.findall(r"\[([0-9]+)\]|([^.\[]+)", place)
    try:
        return LineIndex(text).of([int(index) if index else key for index, key in steps])
    except (ValueError, IndexError, RecursionError):
        return 1
