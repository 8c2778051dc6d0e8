"""Reads Graphviz DOT, as Cumulus PTM and NVIDIA Air use it for cabling."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from designer.formats.description import Edge, End, Graph
from designer.formats.readers.terminal import line_at
from designer.model.errors import InputError

SIGN = re.compile(
    r'^[ \t]*(?:strict\s+)?(?:di)?graph\s*(?:"(?:[^"\\]|\\.)*"|[\w.-]+)?\s*\{',
    re.IGNORECASE | re.MULTILINE,
)

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|\#[^\n]*|/\*.*?\*/)
    |"(?P<quoted>[^"\\]*(?:\\.[^"\\]*)*)"
    |(?P<mark>--|->|[{}\[\]=;,:+])
    |(?P<word>(?:[\w.]|-(?![->])|/(?![/*]))+)
    |<(?P<html>(?:[^<>]|<[^<>]*>)*)>""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_ESCAPED = re.compile(r'\\(["\\])|\\\n')
_COMPASS = ("n", "ne", "e", "se", "s", "sw", "w", "nw", "c", "_")
_MAX_DEPTH = 50
_MAX_EDGES = 2_000_000


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def without_comments(text: str) -> str:
    """Blank block comments, which often hold an example graph."""
    return _COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)


def read(text: str) -> Graph:
    """Read nodes and edges with their attributes. Parallel edges are kept, even under `strict`."""
    start = SIGN.search(without_comments(text)) or SIGN.search(text)
    parser = _Parser(_tokens(text, start.end() if start else 0))
    parser.statements({"node": {}, "edge": {}}, depth=0)
    if again := SIGN.search(without_comments("\n".join(text.split("\n")[parser.token.line :]))):
        line = parser.token.line + again.string.count("\n", 0, again.start()) + 1
        raise InputError("a second graph starts here.", "Keep one to a file.", f"line {line}")
    return parser.graph


def _tokens(text: str, position: int) -> Iterator[_Token]:
    line = text.count("\n", 0, position) + 1
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            opens = text.startswith(('"', "/*", "<"), position)
            cause = "never closes" if opens else "is not DOT"
            fix = "The file may be cut short." if opens else "Put the name in straight quotes."
            raise InputError(f"{text[position : position + 20]!r} {cause}.", fix, f"line {line}")
        kind = match.lastgroup or "skip"
        if kind == "quoted":
            yield _Token(kind, _ESCAPED.sub(r"\1", match[kind]), line)
        elif kind != "skip":
            yield _Token(match[0] if kind == "mark" else kind, match[kind], line)
        line, position = line + match[0].count("\n"), match.end()
    cause = "the graph is cut short: its closing } is missing."
    raise InputError(cause, "Copy the whole file.", line_at(text, len(text.rstrip())))


class _Parser:
    def __init__(self, tokens: Iterator[_Token]) -> None:
        self.graph = Graph()
        self._tokens = tokens
        self.token = next(tokens)

    def statements(self, defaults: dict[str, dict[str, str]], depth: int) -> list[End]:
        """Read up to a closing brace, and return the nodes named on the way."""
        if depth > _MAX_DEPTH:
            raise self._error("fewer nested subgraphs")
        named: list[End] = []
        while self.token.kind != "}":
            keyword = self.token.text.lower() if self.token.kind == "word" else ""
            if self._took(";") or self._took(","):
                continue
            if keyword in ("graph", "node", "edge"):
                self._advance()
                stated = self._attributes()
                if keyword != "graph":
                    defaults = defaults | {keyword: defaults[keyword] | stated}
                elif depth == 0:
                    self.graph.attributes |= stated
            else:
                named += self._node_or_edges(defaults, depth)
        return named

    def _node_or_edges(self, defaults: dict[str, dict[str, str]], depth: int) -> list[End]:
        line, steps = self.token.line, [self._operand(defaults, depth, is_first=True)]
        while self._took("--") or self._took("->"):
            steps.append(self._operand(defaults, depth))
        stated = self._attributes()
        if len(steps) == 1:
            for end in steps[0]:
                self.graph.nodes[end.node] |= stated
        for sources, targets in pairwise(steps):
            if len(self.graph.edges) + len(sources) * len(targets) > _MAX_EDGES:
                cause = f"the graph is past the limit of {_MAX_EDGES:,} edges."
                raise InputError(cause, "Split it.", f"line {line}")
            attributes = defaults["edge"] | stated
            for a, b in product(sources, targets):
                a, b = (
                    End(end.node, end.port or attributes.get(key))
                    for end, key in ((a, "tailport"), (b, "headport"))
                )
                self.graph.edges.append(Edge(a, b, attributes, f"line {line}"))
        return [end for step in steps for end in step]

    def _operand(
        self, defaults: dict[str, dict[str, str]], depth: int, is_first: bool = False
    ) -> list[End]:
        if self.token.kind == "word" and self.token.text.lower() == "subgraph":
            self._advance()
            if self.token.kind != "{":
                self._name()
        if self._took("{"):
            inside = self.statements(defaults, depth + 1)
            self._advance()
            return list(dict.fromkeys(End(end.node) for end in inside))
        name, port = self._name(), None
        if self._took("="):
            value = self._name()
            self.graph.attributes |= {name: value} if depth == 0 else {}
            return []
        if self._took(":"):
            port = self._name()
            if self._took(":"):
                self._name()
        elif name not in self.graph.nodes and (not is_first or self.token.kind in ("--", "->")):
            name, _, port = name.partition(":")  # An edge's end may be one string, "host:port".
        self.graph.nodes.setdefault(name, dict(defaults["node"]))
        return [End(name, None if port in _COMPASS else port or None)]

    def _attributes(self) -> dict[str, str]:
        stated = {}
        while self._took("["):
            while not self._took("]"):
                if not (self._took(",") or self._took(";")):
                    key = self._name()
                    stated[key] = self._name() if self._took("=") else "true"
        return stated

    def _name(self) -> str:
        if self.token.kind not in ("word", "quoted", "html"):
            raise self._error("a name")
        name = self._advance().text
        while self._took("+"):
            name += self._advance().text
        return name

    def _advance(self) -> _Token:
        token, self.token = self.token, next(self._tokens)
        return token

    def _took(self, mark: str) -> bool:
        return self.token.kind == mark and bool(self._advance())

    def _error(self, wanted: str) -> InputError:
        cause = f'expected {wanted}, but found "{self.token.text[:40]}".'
        fix = 'Write a cable as "a":"port" -- "b":"port".'
        return InputError(cause, fix, f"line {self.token.line}")
