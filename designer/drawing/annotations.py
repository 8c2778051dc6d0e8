"""The size and the look of notes and frames."""

from designer.drawing.palette import Palette, mix
from designer.drawing.shapes import Bounds, Rect, Shape, Text
from designer.drawing.text_metrics import fit_text, text_width, wrap_text
from designer.model.layout import Frame, Note

FRAME_TITLE_HEIGHT = 28.0

_FRAME_SHADE = 0.06
_NOTE_SIZE, _NOTE_LINE, _NOTE_PADDING, _WIDEST_NOTE = 12.0, 17.0, 9.0, 320.0


def _note_lines(note: Note) -> list[str]:
    return wrap_text(note.text, _NOTE_SIZE, _WIDEST_NOTE)


def note_bounds(note: Note) -> Bounds:
    lines = _note_lines(note)
    width = max(40.0, *(text_width(line, _NOTE_SIZE) for line in lines)) + 2 * _NOTE_PADDING
    return note.x, note.y, note.x + width, note.y + len(lines) * _NOTE_LINE + 2 * _NOTE_PADDING


def frame_bounds(frame: Frame) -> Bounds:
    return frame.x, frame.y, frame.x + frame.width, frame.y + frame.height


def note_shapes(note: Note, palette: Palette) -> list[Shape]:
    left, top, right, bottom = note_bounds(note)
    edge = mix(palette.note, palette.warning, 0.35)
    first_y = top + _NOTE_PADDING + _NOTE_LINE / 2
    return [
        Rect(left, top, right - left, bottom - top, palette.note, edge, radius=4),
        *(
            Text(left + _NOTE_PADDING, first_y + row * _NOTE_LINE, line, palette.text, _NOTE_SIZE)
            for row, line in enumerate(_note_lines(note))
        ),
    ]


def frame_shapes(frame: Frame, palette: Palette) -> list[Shape]:
    area = frame.x, frame.y, frame.width, frame.height
    return [
        Rect(*area, palette.muted, radius=12, opacity=_FRAME_SHADE),
        Rect(*area, None, palette.border, radius=12),
    ]


def frame_label_shapes(frame: Frame, palette: Palette, zoom: float) -> list[Shape]:
    """Return a frame's label on a patch of its own colour, to go over the wires that cross it."""
    label, size = fit_text(frame.label, min(max(12, 8.5 / zoom), 20), frame.width - 24, bold=True)
    x, y = frame.x + 12, frame.y + FRAME_TITLE_HEIGHT / 2
    patch = x - 2, y - size * 0.6, text_width(label, size, bold=True), size * 1.2
    shade = mix(palette.background, palette.muted, _FRAME_SHADE)
    return [Rect(*patch, shade), Text(x, y, label, palette.muted, size, bold=True)] if label else []
