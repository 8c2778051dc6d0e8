"""Keeps the open tabs and the comparison for the next start, whichever way this run ends."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, ValidationError
from PySide6.QtCore import QObject, QTimer

from designer.gui.compare.columns import Comparison, Frozen
from designer.gui.document import Document
from designer.gui.recovery import lock_of
from designer.gui.settings import state_folder
from designer.gui.shell.files import Tabs
from designer.gui.shell.page import DesignPage
from designer.gui.shell.registry import VIEWS
from designer.gui.work.background import wait_for
from designer.model.design import Design
from designer.model.errors import InputError
from designer.model.files import write_atomically
from designer.model.storage import read_design, write_design

_LIST = "tabs.json"
_INTERVAL_MS = 2000


class _Window(Tabs, Protocol):
    comparison: Comparison

    @property
    def document(self) -> Document | None: ...


class _Tab(BaseModel):
    path: Path
    is_copy: bool
    """The design has no file of its own, as a template has none."""
    view: str


class _OpenTabs(BaseModel):
    tabs: list[_Tab] = []
    in_front: Path | None = None
    compared: list[Path] = []


def _folder() -> Path:
    return state_folder() / "tabs"


class TabKeeper(QObject):
    """Of several windows, the first reopens the tabs, and it alone keeps them while it runs."""

    def __init__(self, window: _Window, parent: QObject) -> None:
        super().__init__(parent)
        self._window, self._lock = window, lock_of(_folder())
        self._written: tuple[_OpenTabs, dict[Path, Design]] | None = None
        self.timer = QTimer(self, interval=_INTERVAL_MS)
        self.timer.timeout.connect(lambda: self._write(window.document))

    def reopen(self) -> list[str]:
        """Open what the last run left open. Return a line on each file that cannot be read."""
        with suppress(OSError):
            _folder().mkdir(parents=True, exist_ok=True)
        if not self._lock.tryLock(0):
            return []
        faults = _reopen_tabs(self._window)
        self.timer.start()
        return faults

    def finish(self, in_front: Document | None) -> None:
        self.timer.stop()
        self._write(in_front)
        self._lock.unlock()

    def _write(self, in_front: Document | None) -> None:
        if (state := _open_tabs(self._window, in_front)) == self._written:
            return
        before = self._written[1] if self._written else {}
        kept, copies = self._written = state
        try:
            _folder().mkdir(parents=True, exist_ok=True)
            for path, design in copies.items():
                if before.get(path) is not design or not path.exists():
                    write_design(design, path)
            write_atomically(_folder() / _LIST, kept.model_dump_json())
            for path in {*_folder().iterdir()} - {*copies, _folder() / _LIST}:
                path.unlink()
        except (OSError, InputError, ValueError) as error:
            logging.getLogger(__name__).warning("Cannot keep the open tabs: %s", error)


def _open_tabs(window: _Window, in_front: Document | None) -> tuple[_OpenTabs, dict[Path, Design]]:
    """Return the list, and the designs to copy. Unsaved work is the autosave's to keep."""
    kept, copies, paths = _OpenTabs(), dict[Path, Design](), dict[Document | Frozen, Path]()
    for place, page in enumerate(window.pages):
        document = page.document
        is_copy = document.path is None
        if document.is_file_missing or (is_copy and _is_not_worth_a_copy(document)):
            continue
        path = paths[document] = document.path or _folder() / f"{place}.json"
        if is_copy:
            copies[path] = document.design
        kept.tabs.append(_Tab(path=path, is_copy=is_copy, view=document.view.front))
    columns = window.comparison.columns
    paths |= {own: own.path for own in columns if isinstance(own, Frozen)}
    kept.compared = [paths[own] for own in columns if own in paths]
    kept.in_front = paths.get(in_front) if in_front else None
    return kept, copies


def _is_not_worth_a_copy(document: Document) -> bool:
    return document.is_dirty or document.design == Design()


def _reopen_tabs(window: _Window) -> list[str]:
    try:
        kept = _OpenTabs.model_validate_json((_folder() / _LIST).read_bytes())
        # So that a design that crashes the window as it opens does so only once.
        (_folder() / _LIST).unlink()
    except (OSError, ValidationError):
        return []
    pages, faults = dict[Path, DesignPage](), dict[Path, str]()
    for tab in kept.tabs:
        try:
            design = wait_for(partial(read_design, tab.path))
            window.open_design(design, None if tab.is_copy else tab.path, False)
            pages[tab.path] = window.pages[-1]
        except InputError as error:
            faults[tab.path] = error.cause
    for path in kept.compared:
        try:
            if path in pages:
                window.comparison.add(pages[path].document)
            else:
                window.comparison.add_file(path)
        except InputError as error:
            faults[path] = error.cause
    for tab in kept.tabs:
        if tab.path in pages and any(view.id == tab.view for view in VIEWS):
            pages[tab.path].document.view.bring_forward(tab.view)
    if kept.in_front in pages:
        window.show_page(pages[kept.in_front])
    return [f"{path} was not opened again: {cause}" for path, cause in faults.items()]
