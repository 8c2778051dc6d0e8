"""Opens, saves and closes designs, asking before any work would be lost."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtWidgets import QApplication, QWidget

from designer.gui.dialogs.file_choice import choose_files, choose_save_path, file_stem
from designer.gui.document import Document
from designer.gui.recovery import Recovered
from designer.gui.settings import last_folder, remember_file
from designer.gui.shell.page import DesignPage
from designer.gui.widgets.messages import ask, error_text, show_error
from designer.gui.work.background import derive, wait_for
from designer.model.design import Design
from designer.model.edits import difference
from designer.model.errors import InputError
from designer.model.files import read_json
from designer.model.storage import write_design
from designer.topologies.registry import load_design, template_names


class Tabs(Protocol):
    """The open designs."""

    pages: list[DesignPage]

    def open_design(
        self, design: Design, path: Path | None = None, unsaved: bool = True
    ) -> Document: ...
    def show_page(self, page: DesignPage) -> None: ...
    def close_page(self, page: DesignPage) -> None: ...


class Files:
    def __init__(self, window: QWidget, tabs: Tabs) -> None:
        self._window = window
        self._tabs = tabs

    def choose_and_open(self) -> None:
        self.open_sources(choose_files(self._window, "Open"))

    def open_sources(self, sources: Iterable[str | Path]) -> None:
        """Open design files and templates in tabs, and hand other files to the importer."""
        foreign = []
        for source in sources:
            try:
                self._open(source)
            except InputError as error:
                if _is_foreign(Path(source)):
                    foreign.append(Path(source))
                else:
                    show_error(self._window, error)
        if foreign:
            self.start_import(foreign)

    def start_import(self, paths: Sequence[Path] = (), text: str = "") -> None:
        from designer.gui.importing.import_dialog import ImportDialog  # Slow, and seldom needed.

        dialog = ImportDialog(self._window, self._tabs.open_design)
        dialog.open()
        if paths:
            dialog.add_paths(list(paths))
        if text:
            dialog.add_text(text)

    def _open(self, source: str | Path) -> None:
        is_template = source in template_names() and not Path(source).is_file()
        path = None if is_template else Path(source).resolve()
        for page in self._tabs.pages:
            if path is not None and page.document.path == path:
                self._tabs.show_page(page)
                return
        self._tabs.open_design(wait_for(partial(load_design, source)), path, unsaved=False)
        if path is not None:
            remember_file(path)

    def recover(self, work: Iterable[Recovered]) -> None:
        for recovered in work:
            for same in [p for p in self._tabs.pages if p.document.path == recovered.path]:
                if recovered.path and not same.document.is_dirty:
                    self._tabs.close_page(same)
            self._tabs.open_design(recovered.design, recovered.path)
            page = self._tabs.pages[-1]
            page.disk.distrust(since=recovered.saved_at)
            page.autosave.flush()
            recovered.discard()

    def discard(self, work: Iterable[Recovered]) -> None:
        for recovered in work:
            recovered.discard()

    def save(self, page: DesignPage) -> bool:
        """Save a design to its file, and say whether that was done."""
        _finish_typing()
        path = page.document.path
        if path is None:
            return self.save_as(page)
        if page.disk.differs:
            question = f"Someone else has changed {path.name} since it was opened here."
            answer = ask(self._window, question, "Save As…", "Overwrite")
            if answer != "Overwrite":
                return answer is not None and self.save_as(page)
        return self._write(page, path)

    def save_as(self, page: DesignPage) -> bool:
        document = page.document
        proposed = document.path or last_folder() / f"{file_stem(document.title)}.json"
        if not os.path.isdir(proposed.parent):  # noqa: PTH112 (Path's raises if access is denied.)
            proposed = Path.home() / proposed.name
        path = choose_save_path(self._window, "Save As", proposed)
        return path is not None and self._write(page, path)

    def _write(self, page: DesignPage, path: Path) -> bool:
        try:
            derive(page.document.fabric, write_design, page.document.design, path)
        except InputError as error:
            answer = ask(self._window, error_text(error), "Save As…")
            return answer is not None and self.save_as(page)
        page.document.mark_saved(path)
        page.disk.watch(path)
        page.autosave.discard()
        page.banner.hide()
        page.document.notices.tell(f"Saved {path}")
        remember_file(path)
        return True

    def offer_reload(self, page: DesignPage) -> None:
        page.banner.offer(
            f"Someone else has changed {page.document.title} on disk.",
            {"Load Their Version": lambda: self.reload(page)},
        )

    def follow_missing(self, page: DesignPage, is_missing: bool) -> None:
        """Count a design as unsaved for as long as its file is gone."""
        page.document.mark_file_missing(is_missing)
        if is_missing:
            answers = {"Save": lambda: self.save(page), "Save As…": lambda: self.save_as(page)}
            page.banner.offer(_missing_text(page), answers)
        else:
            page.banner.hide()

    def reload(self, page: DesignPage) -> None:
        """Take the file's content as an edit, so that Undo brings back what was here."""
        document, path = page.document, page.document.path
        if path and document.apply(
            lambda: difference(document.design, load_design(path), "Reload")
        ):
            document.mark_saved(path)
            page.disk.watch(path)

    def may_close(self, page: DesignPage) -> bool:
        _finish_typing()
        page.disk.poll()
        if not page.document.is_dirty:
            return True
        self._tabs.show_page(page)
        question = f"Save the changes to {page.document.title} before closing it?"
        if page.document.is_file_missing:
            question = f"{_missing_text(page)} Save it before closing it?"
        answer = ask(self._window, question, "Save", "Discard")
        return answer == "Discard" or (answer == "Save" and self.save(page))


def _missing_text(page: DesignPage) -> str:
    return f"{page.document.title} has been deleted, moved or renamed on disk."


def _finish_typing() -> None:
    """Commit the field that is being typed in, which it does when it loses the focus."""
    if (field := QApplication.focusWidget()) is not None:
        field.clearFocus()
        field.setFocus()


def _is_foreign(path: Path) -> bool:
    """Say whether a file that is no valid design is another format's, not a damaged one of ours."""
    if not path.is_file():
        return path.is_dir()
    if path.suffix.lower() != ".json":
        return True
    try:
        data = read_json(path)
    except InputError:
        return False
    return not (isinstance(data, dict) and data.keys() & {"format", "components", "blocks"})
