"""The canvas as an SVG or a PNG file."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice

from designer.drawing.picture import picture_of
from designer.drawing.svg import to_svg
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.dialogs.file_choice import choose_save_path, file_stem
from designer.gui.settings import last_folder
from designer.gui.widgets.painter import drawing_image
from designer.model.files import write_atomically


def export(viewport: SchematicViewport, path: Path) -> None:
    """Write the whole level, with its overlay, legend and badges, in the format of the suffix."""
    drawing = picture_of(viewport.model.painting)
    if path.suffix.lower() == ".png":
        buffer = QBuffer()
        buffer.open(QIODevice.OpenModeFlag.WriteOnly)
        drawing_image(drawing).save(buffer, "PNG")  # type: ignore[call-overload]
        write_atomically(path, bytes(buffer.data().data()))
    else:
        write_atomically(path, to_svg(drawing))
    viewport.document.notices.tell(f"Saved the canvas as {path}.")


def ask_to_export(viewport: SchematicViewport, suffix: str) -> None:
    document = viewport.document
    usual = document.path or last_folder() / file_stem(document.title)
    kind = f"{suffix[1:].upper()} pictures (*{suffix})"
    proposed = usual.with_suffix(suffix)
    if path := choose_save_path(viewport, "Export Canvas", proposed, kind, (".svg", ".png")):
        export(viewport, path)
