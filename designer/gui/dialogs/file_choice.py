"""Asks which file to read or write."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from designer.gui.settings import last_folder
from designer.gui.widgets.messages import ask

DESIGN_FILTER = "Designs (*.json);;All files (*)"


def file_stem(title: str) -> str:
    return "".join(c if c.isalnum() else "-" for c in title.lower()).strip("-")[:60] or "design"


def choose_file(parent: QWidget, title: str, kinds: str = DESIGN_FILTER) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(last_folder()), kinds)
    return Path(name) if name else None


def choose_files(parent: QWidget, title: str, kinds: str = DESIGN_FILTER) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(last_folder()), kinds)
    return [Path(name) for name in names]


def choose_csv_path(parent: QWidget, title: str, proposed_name: str) -> Path | None:
    return choose_save_path(parent, title, last_folder() / proposed_name, "CSV (*.csv)")


def choose_save_path(
    parent: QWidget,
    title: str,
    proposed: Path,
    kinds: str = DESIGN_FILTER,
    suffixes: Collection[str] = (),
) -> Path | None:
    """Ask where to save. A name with no suffix, or none of `suffixes`, gets the proposed one."""
    name, _ = QFileDialog.getSaveFileName(parent, title, str(proposed), kinds)
    if not name:
        return None
    path = Path(name).resolve()
    if not path.suffix or (suffixes and path.suffix.lower() not in suffixes):
        path = path.with_name(path.name + (proposed.suffix or ".json"))
        if path.exists() and not ask(parent, f"{path.name} exists already.", "Replace"):
            return None
    return path
