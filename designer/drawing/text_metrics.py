"""Measures and fits text without a font library, for fonts with Helvetica's widths."""

from unicodedata import east_asian_width

FONT_FAMILIES = ("Helvetica", "Arial", "Liberation Sans", "Nimbus Sans")

_EM_WIDTHS = {
    character: width
    for characters, width in (
        ("ijl'|", 0.23),
        (" !,./:;I[]\\ft·", 0.28),
        ('()-r`"{}*°›', 0.36),
        ("cksvxyzJ", 0.5),
        ("0123456789abdeghnopqu$#?_L–µ", 0.56),
        ("FTZ+<=>~×", 0.61),
        ("ABEKPSVXY&", 0.67),
        ("CDHNRUw", 0.73),
        ("GOQ", 0.78),
        ("mM%", 0.86),
        ("W@…→↔", 1.0),
    )
    for character in characters
}
_BOLD = 1.09
_SMALLEST_SHARE = 0.8


def _ems(text: str) -> float:
    try:
        return sum(map(_EM_WIDTHS.__getitem__, text))
    except KeyError:
        return sum(_EM_WIDTHS.get(c, 1.0 if east_asian_width(c) in "WF" else 0.7) for c in text)


def text_width(text: str, size: float, bold: bool = False) -> float:
    """Return the width of one line."""
    return _ems(text) * size * (_BOLD if bold else 1.0)


def fit_text(text: str, size: float, width: float, bold: bool = False) -> tuple[str, float]:
    """Return a text and size that fit a width: a little smaller, else with its middle left out."""
    text = " ".join(text.split())
    needed = text_width(text, size, bold)
    if needed * _SMALLEST_SHARE <= width:
        return text, size if needed <= width else size * width / needed
    size *= _SMALLEST_SHARE
    for kept in range(min(len(text), int(width / size * 5)), 1, -1):
        short = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
        if text_width(short, size, bold) <= width:
            return short, size
    return "…", size


def wrap_text(text: str, size: float, width: float) -> list[str]:
    """Break text at its line feeds, and between words where a line would pass `width`."""
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in paragraph.split():
            if line and text_width(f"{line} {word}", size) > width:
                lines.append(line)
                line = ""
            line = f"{line} {word}" if line else word
        lines.append(line)
    return lines
