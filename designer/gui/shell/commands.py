"""What the menu items do. Each takes the window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox

from designer.gui.crashes import log_file
from designer.gui.dialogs.command_palette import CommandPalette
from designer.gui.dialogs.file_choice import choose_file
from designer.gui.dialogs.generator import generate_dialog, grow_dialog
from designer.gui.dialogs.manual import ManualDialog
from designer.gui.dialogs.part_editor import PartEditor
from designer.gui.dialogs.settings import SettingsDialog
from designer.gui.document import Document
from designer.gui.settings import settings
from designer.gui.state.view_state import Overlay
from designer.gui.widgets.messages import APPLICATION_NAME
from designer.gui.work.solve_job import solve_file
from designer.gui.work.tasks import Task
from designer.version import __version__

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


def show_overlay(window: "MainWindow", overlay: Overlay) -> None:
    window.show_view("schematic")
    _document(window).view.show_overlay(overlay)


def pin_baseline(window: "MainWindow") -> None:
    _document(window).pin_baseline()


def compare_with_file(window: "MainWindow") -> None:
    document, path = _document(window), choose_file(window, "Compare With")
    if path is not None:
        task = Task(document)
        task.finished.connect(document.results.set_baseline)
        task.failed.connect(document.notices.refuse)
        for ended in (task.finished, task.failed):
            ended.connect(task.deleteLater)
        task.start(solve_file, path)
        document.notices.tell(f"Solving {path.name}…")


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
