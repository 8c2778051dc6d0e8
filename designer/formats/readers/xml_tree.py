"""Parses XML with line numbers. Entities are refused, and nothing is ever fetched."""

import re
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from designer.formats.readers.terminal import line_at
from designer.model.errors import InputError

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_MAX_DEPTH = 100


class Tag(Element):
    """An element that knows its line, named without its namespace."""

    line = 0

    def error(self, cause: str, fix: str = "Dump the file again.") -> InputError:
        return InputError(cause, fix, f"line {self.line}")

    def tags(self, *names: str) -> list["Tag"]:
        """Return the children with one of these names."""
        return [child for child in self if isinstance(child, Tag) and child.tag in names]

    def below(self, name: str) -> list["Tag"]:
        """Return the elements with this name at any depth."""
        return [found for found in self.iter(name) if isinstance(found, Tag)]

    def number(self, attribute: str) -> float | None:
        """Return a numeric attribute, or None where it is absent or empty."""
        text = self.get(attribute, "").strip()
        if not text:
            return None
        if re.fullmatch(r"0x[0-9a-fA-F]{1,12}", text):
            return int(text, 16)
        if not re.fullmatch(r"-?[0-9]{1,12}(?:[.,][0-9]*)?", text):
            raise self.error(f'{attribute}="{text[:40]}" is not a number.', "Correct it.")
        return float(text.replace(",", "."))

    def whole(self, attribute: str) -> int | None:
        value = self.number(attribute)
        return None if value is None else int(value)


def without_comments(text: str) -> str:
    """Blank XML comments, keeping their line breaks."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def parse_xml(text: str, root: str) -> Tag:
    """Parse the element named `root`, whatever stands before and after it."""
    text = without_comments(text)
    if (entity := text.find("<!ENTITY")) >= 0:
        cause = "the file declares an XML entity, and entities are never expanded."
        raise InputError(cause, "Write the text out in place.", line_at(text, entity))
    starts = [match.start() for match in re.finditer(rf"<{root}[\s>/]", text)] or [0]
    if len(starts) > 1:
        cause = f"a second <{root}> starts here."
        raise InputError(cause, "Put each dump in its own file.", line_at(text, starts[1]))
    end = re.search(rf"</{root}\s*>", text)
    body = "\n" * text.count("\n", 0, starts[0]) + text[starts[0] : end.end() if end else None]
    builder = _Builder()
    parser: Any = DefusedXMLParser(target=builder, forbid_dtd=True)
    builder.expat = parser.parser
    try:
        parser.feed(body)
        tree: Tag = parser.close()
    except ParseError as error:
        line = min(error.position[0], body.rstrip().count("\n") + 1)
        if end is None:
            cause, fix = f"the XML is cut short: </{root}> is missing.", "Copy the whole file."
        else:
            cause, fix = f"this is not valid XML ({str(error).split(':')[0]}).", "Correct it there."
        raise InputError(cause, fix, f"line {line}") from None
    except DefusedXmlException:
        raise InputError("the XML refers to outside content.", "Remove the reference.") from None
    return tree


class _Builder(TreeBuilder):
    expat: Any = None

    def __init__(self) -> None:
        super().__init__(element_factory=Tag)
        self._depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        element = super().start(tag.rpartition("}")[2], attributes)
        assert isinstance(element, Tag)
        element.line = self.expat.CurrentLineNumber
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise element.error(f"the XML is nested past the limit of {_MAX_DEPTH} deep.")
        return element

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])
