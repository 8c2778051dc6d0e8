"""Applies a supplier's prices to a design."""

from PySide6.QtWidgets import QWidget

from designer.formats.price_list import match_price_list
from designer.gui.dialogs.file_choice import choose_file
from designer.gui.document import Document
from designer.gui.widgets.messages import show_error
from designer.gui.work.background import derive
from designer.model.errors import InputError
from designer.model.units import counted


def choose_price_list(parent: QWidget, document: Document) -> None:
    """Ask for a price list and store it in the design, saying which lines were left out."""
    kinds = "Price lists (*.csv *.tsv *.txt *.xlsx);;All files (*)"
    path = choose_file(parent, "Apply a Price List", kinds)
    if path is None:
        return
    try:
        match = derive(document.fabric, match_price_list, document.design, path)
        document.apply_or_raise(match.edit())
    except InputError as error:
        show_error(parent, error)
        return
    applied = f"Applied {counted(len(match.prices), 'line')} of {path.name}."
    document.notices.tell(applied)
    if remarks := match.remarks():
        show_error(parent, InputError(applied, "\n" + "\n".join(remarks)))
