"""What the menu items do. Each takes the window."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QMessageBox

from designer import __version__, api
from designer.editing.blocks import add_design_as_block, block_as_design
from designer.gui.crashes import log_file
from designer.gui.dialogs.command_palette import CommandPalette
from designer.gui.dialogs.generator import generate_dialog, grow_dialog
from designer.gui.dialogs.manual import ManualDialog
from designer.gui.dialogs.messages import APPLICATION_NAME
from designer.gui.dialogs.part_editor import PartEditor
from designer.gui.dialogs.settings import SettingsDialog
from designer.gui.document import Document, Overlay
from designer.gui.settings import last_folder, settings
from designer.gui.shell.files import DESIGN_FILTER, choose_save_path, file_stem
from designer.gui.work.solve_job import solve_file
from designer.gui.work.tasks import Task
from designer.model.errors import InputError

if TYPE_CHECKING:
    from designer.gui.shell.window import MainWindow


def _document(window: "MainWindow") -> Document:
    assert window.document is not None, "these actions are disabled on the start page"
    return window.document


def generate(window: "MainWindow", name: str = "cluster") -> None:
    generate_dialog(window, name, window.open_design).open()


def grow(window: "MainWindow") -> None:
    grow_dialog(window, _document(window)).open()


def open_settings(window: "MainWindow", page: str = "") -> None:
    SettingsDialog(window, _document(window), page).show()


def new_part(window: "MainWindow") -> None:
    PartEditor(window, _document(window)).open()


def _choose_design(window: "MainWindow", title: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(window, title, str(last_folder()), DESIGN_FILTER)
    return Path(name) if name else None


def add_block_from_file(window: "MainWindow") -> None:
    document, path = _document(window), _choose_design(window, "Add a Design as a Block")
    if path is not None:
        name = file_stem(path.stem)
        document.apply(lambda: add_design_as_block(document.level, api.load(path), name).edit)


def save_block(window: "MainWindow") -> None:
    """Save the selected instance's block, or else the one in view, for use in other designs."""
    document = _document(window)
    chosen = map(document.fabric.netlist.shape.select, document.selection.components)
    name = next((found.inner.scope for found in chosen if found and found.inner), document.scope)
    try:
        if name is None:
            raise InputError("no block is chosen.", "Select an instance of one, or enter it.")
        path = choose_save_path(window, "Save Block", last_folder() / f"{file_stem(name)}.json")
        if path is not None:
            api.save(block_as_design(document.design, name), path)
            document.message.emit(f"Saved {path}")
    except InputError as error:
        document.refused.emit(error)


def show_overlay(window: "MainWindow", overlay: Overlay) -> None:
    window.show_view("schematic")
    _document(window).show_overlay(overlay)


def pin_baseline(window: "MainWindow") -> None:
    _document(window).pin_baseline()


def compare_with_file(window: "MainWindow") -> None:
    document, path = _document(window), _choose_design(window, "Compare With")
    if path is not None:
        task = Task(document)
        task.finished.connect(document.set_baseline)
        task.failed.connect(document.refused)
        task.start(solve_file, path)
        document.message.emit(f"Solving {path.name}…")


def turn_tab(window: "MainWindow", step: int) -> None:
    if window.pages:
        index = window.tabs.currentIndex() + (step if window.page else 0)
        window.show_page(window.pages[index % len(window.pages)])


def choose_theme(window: "MainWindow", choice: str) -> None:
    settings().setValue("theme", choice)
    window.follow_theme_setting()


def open_command_palette(window: "MainWindow") -> None:
    CommandPalette(window, window.menus.available()).show()


def open_manual(window: "MainWindow") -> None:
    ManualDialog(window).show()


def show_log(window: "MainWindow") -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_file()))
    window.status.showMessage(f"The log is {log_file()}")


def about(window: "MainWindow") -> None:
    text = "Draw a GPU system and see its bandwidth, latency, power, heat, cost and collectives."
    QMessageBox.about(window, APPLICATION_NAME, f"{APPLICATION_NAME} {__version__}\n\n{text}")
