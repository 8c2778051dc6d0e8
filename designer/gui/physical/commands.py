"""Menu commands, which work whichever view is shown."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QWidget

from designer.gui.document import Document
from designer.gui.physical.hall import HallDialog
from designer.gui.physical.sheets import (
    BillDialog,
    CablesDialog,
    LinksDialog,
    PowerDialog,
    choose_price_list,
)

if TYPE_CHECKING:
    from designer.gui.shell.window import MainWindow


def _show(window: "MainWindow", dialog: Callable[[QWidget, Document], QDialog]) -> None:
    if window.document is not None:
        dialog(window, window.document).show()


def fit_hall(window: "MainWindow") -> None:
    _show(window, HallDialog)


def show_bill(window: "MainWindow") -> None:
    _show(window, BillDialog)


def show_cables(window: "MainWindow") -> None:
    _show(window, CablesDialog)


def show_power(window: "MainWindow") -> None:
    _show(window, PowerDialog)


def show_links(window: "MainWindow") -> None:
    _show(window, LinksDialog)


def apply_price_list(window: "MainWindow") -> None:
    if window.document is not None:
        choose_price_list(window, window.document)
