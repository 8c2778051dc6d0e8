"""The canvas, or the fabric diagram, as an SVG, a PNG or a draw.io file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QIODevice
from PySide6.QtWidgets import QWidget

from designer.drawing.drawio import to_drawio
from designer.drawing.level_sheet import level_sheet
from designer.drawing.picture import picture_of
from designer.drawing.shapes import Drawing
from designer.drawing.sheet import WiredSheet
from designer.drawing.svg import to_svg
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.dialogs.file_choice import choose_save_path, file_stem
from designer.gui.document import Document
from designer.gui.settings import last_folder
from designer.gui.theme import current_theme
from designer.gui.widgets.commands import Command
from designer.gui.widgets.painter import drawing_image
from designer.gui.work.background import derive
from designer.model.errors import InputError
from designer.model.files import write_atomically

_FORMATS = {".svg": "SVG", ".png": "PNG", ".drawio": "draw.io"}


class Picture(NamedTuple):
    """What a view has to export: as shapes, and as boxes with their wires."""

    view: QWidget
    document: Document
    name: str
    drawing: Callable[[], Drawing]
    sheet: Callable[[], WiredSheet]


def canvas_picture(viewport: SchematicViewport) -> Picture:
    """Return the whole level with its overlay. The drawing has its legend and badges too."""
    model = viewport.model
    drawing, sheet = lambda: picture_of(model.painting), lambda: level_sheet(model.painting)
    return Picture(viewport, viewport.document, "canvas", drawing, sheet)


def export(picture: Picture, path: Path) -> None:
    """Write a picture in the format of the suffix."""
    fabric = picture.document.fabric
    if path.suffix.lower() == ".png":
        buffer = QBuffer()
        buffer.open(QIODevice.OpenModeFlag.WriteOnly)
        drawing_image(derive(fabric, picture.drawing)).save(buffer, "PNG")  # type: ignore[call-overload]
        write_atomically(path, bytes(buffer.data().data()))
    elif path.suffix.lower() == ".drawio":
        pages = {picture.name.capitalize(): derive(fabric, picture.sheet)}
        write_atomically(path, derive(fabric, to_drawio, pages, current_theme().surface))
    else:
        write_atomically(path, derive(fabric, lambda: to_svg(picture.drawing())))
    picture.document.notices.tell(f"Saved the {picture.name} as {path}.")


def _ask_to_export(suffix: str, picture: Picture) -> None:
    document, title = picture.document, f"Export {picture.name.capitalize()}"
    usual = document.path or last_folder() / file_stem(document.title)
    kind = f"{_FORMATS[suffix]} pictures (*{suffix})"
    if path := choose_save_path(picture.view, title, usual.with_suffix(suffix), kind, _FORMATS):
        try:
            export(picture, path)
        except InputError as error:
            document.notices.refuse(error)


def export_commands(what: str) -> list[Command[Picture]]:
    return [
        Command(suffix[1:], f"Export {what} as {name}…", partial(_ask_to_export, suffix))
        for suffix, name in _FORMATS.items()
    ]
