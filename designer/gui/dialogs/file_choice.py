"""Asks which file to read or write."""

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
    proposed = str(last_folder() / proposed_name)
    name, _ = QFileDialog.getSaveFileName(parent, title, proposed, "CSV (*.csv)")
    return Path(name) if name else None


def choose_save_path(
    parent: QWidget, title: str, proposed: Path, kinds: str = DESIGN_FILTER
) -> Path | None:
    """Ask where to save. A name with no suffix gets the proposed one."""
    name, _ = QFileDialog.getSaveFileName(parent, title, str(proposed), kinds)
    if not name:
        return None
    path = Path(name).resolve()
    if not path.suffix:
        path = path.with_suffix(proposed.suffix or ".json")
        if path.exists() and not ask(parent, f"{path.name} exists already.", "Replace"):
            return None
    return path
