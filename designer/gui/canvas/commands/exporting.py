"""The canvas as an SVG or a PNG file."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice
from PySide6.QtWidgets import QFileDialog

from designer.drawing.picture import picture_of
from designer.drawing.svg import to_svg
from designer.gui.canvas.painter import drawing_image
from designer.gui.canvas.surface import Surface
from designer.model.files import write_atomically


def export(surface: Surface, path: Path) -> None:
    """Write the whole level, with its overlay, legend and badges, in the format of the suffix."""
    drawing = picture_of(surface.stage.painting)
    if path.suffix.lower() == ".png":
        buffer = QBuffer()
        buffer.open(QIODevice.OpenModeFlag.WriteOnly)
        drawing_image(drawing).save(buffer, "PNG")  # type: ignore[call-overload]
        write_atomically(path, bytes(buffer.data().data()))
    else:
        write_atomically(path, to_svg(drawing))
    surface.document.message.emit(f"Saved the canvas as {path}.")


def ask_to_export(surface: Surface, suffix: str) -> None:
    document = surface.document
    usual = (document.path or Path("design")).with_suffix(suffix)
    kind = f"{suffix[1:].upper()} pictures (*{suffix})"
    chosen, _ = QFileDialog.getSaveFileName(surface, "Export Canvas", str(usual), kind)
    if chosen:
        export(surface, Path(chosen if Path(chosen).suffix.lower() == suffix else chosen + suffix))
