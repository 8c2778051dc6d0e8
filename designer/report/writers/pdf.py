"""Writes a report as a PDF. The template is given data, so that no text is ever read as code."""

import json
from collections.abc import Sequence

import typst

from designer.bundled import load_once, resource_root
from designer.drawing.text_metrics import FONT_FAMILIES
from designer.present.document import Report
from designer.report.writers import Written
from designer.report.writers.pages import page_data

# The last comes with typst, so that a machine with no fonts at all still prints.
_FAMILIES = (*FONT_FAMILIES, "DejaVu Sans", "Libertinus Serif")
_MAX_MISSING_NAMED = 8


@load_once
def installed_fonts() -> typst.Fonts:
    return typst.Fonts()


def write(report: Report, stem: str) -> Written:
    """Typeset the report, and warn of characters that no installed font has."""
    fonts = installed_fonts()
    family = next(name for name in _FAMILIES if name in fonts.families())
    data = json.dumps(page_data(report), ensure_ascii=False)
    # A drawing whose fonts are all absent would lose its text.
    data = data.replace(', sans-serif\\" stroke-linecap', f", '{family}'\\\" stroke-linecap")
    content = typst.compile(
        (resource_root() / "report" / "report.typ").read_bytes(),
        format="pdf",
        font_paths=fonts,
        sys_inputs={"report": data, "font": family},
    )
    assert isinstance(content, bytes)
    missing = _missing(sorted(c for c in set(data) if not c.isascii() and c.isprintable()), fonts)
    return Written(content, warnings=(_font_warning(missing),) if missing else ())


def _missing(characters: Sequence[str], fonts: typst.Fonts) -> list[str]:
    """Find the first few by halving: an archival PDF is refused if it lacks a glyph."""
    try:
        inputs = {"text": " ".join(characters)}
        typst.compile(
            b"#sys.inputs.text",
            font_paths=fonts,
            sys_inputs=inputs,
            pdf_standards="a-2b",
            timestamp=0,
        )
    except typst.TypstError:
        if len(characters) <= 1:
            return list(characters)
        half = len(characters) // 2
        found = _missing(characters[:half], fonts)
        if len(found) < _MAX_MISSING_NAMED:
            found += _missing(characters[half:], fonts)
        return found[:_MAX_MISSING_NAMED]
    return []


def _font_warning(missing: Sequence[str]) -> str:
    named = ", ".join(f"{character} (U+{ord(character):04X})" for character in missing)
    return (
        f"Some characters print as boxes, since no installed font has them: {named}. Install a "
        "font that does, such as Noto Sans CJK for Chinese, Japanese and Korean (on Debian and "
        "Ubuntu, fonts-noto-cjk; for other scripts, fonts-noto-core), and write the report again."
    )
