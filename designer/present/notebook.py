"""Renders blocks as a fragment of HTML, for a notebook."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape

from designer.present.document import Block, Heading, Paragraph, Table

_MAX_ROWS = 60


def to_html(blocks: Iterable[Block]) -> str:
    return f"<div>{''.join(map(_block, blocks))}</div>"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"<h4>{_text(block.text)}</h4>"
        case Paragraph():
            return f"<p>{_text(block.text)}</p>"
        case Table():
            return _table(replace(block, max_rows=block.max_rows or _MAX_ROWS))
    return ""


def _table(table: Table) -> str:
    numeric = table.numeric_columns

    def row(tag: str, texts: Iterable[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{"right" if n in numeric else "left"}">{_text(text)}</{tag}>'
            for n, text in enumerate(texts)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = row("th", table.headings) if any(table.headings) else ""
    body = "".join(row("td", texts) for texts in table.text_rows)
    caption = f"<caption>{_text(table.title)}</caption>"
    return f"<table>{caption}{head}{body}</table><p>{_text(table.remainder)}</p>"


def _text(text: str) -> str:
    # A notebook takes what lies between two dollar signs for mathematics.
    return escape(text).replace("$", "<span>$</span>")
