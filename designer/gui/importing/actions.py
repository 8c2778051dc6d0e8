"""The ways into import and export: the File menu, a dropped file, and pasted text."""

from pathlib import Path
from typing import TYPE_CHECKING

from designer.gui.importing.export_dialog import ExportDialog
from designer.gui.importing.import_dialog import ImportDialog

if TYPE_CHECKING:
    from designer.gui.shell.window import MainWindow


def start_import(window: "MainWindow") -> ImportDialog:
    dialog = ImportDialog(window, window.open_design)
    dialog.open()
    return dialog


def import_files(window: "MainWindow", paths: list[Path]) -> None:
    start_import(window).add_paths(paths)


def import_text(window: "MainWindow", text: str) -> None:
    start_import(window).add_text(text)


def start_export(window: "MainWindow") -> None:
    if window.document is not None:
        ExportDialog(window, window.document).open()
