"""An open design: its file and its undo history."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack
from PySide6.QtWidgets import QWidget

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.gui.state.results import Results
from designer.gui.state.view_state import ViewState
from designer.gui.widgets.labels import without_mnemonics
from designer.gui.work.background import derive, is_large, is_waiting, wait_for, will_be_large
from designer.model.design import Design
from designer.model.edits import Edit, apply_edit, is_layout_path
from designer.model.errors import InputError

UNTITLED = "Untitled"


class Notices(QObject):
    told = Signal(str)
    refused = Signal(object)

    def tell(self, text: str) -> None:
        """Put a line in the status bar."""
        self.told.emit(text)

    def refuse(self, error: Exception) -> None:
        """Show why something was not done: an InputError, or a worker's unexpected one."""
        self.refused.emit(error)

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Stop at an InputError, and show it."""
        try:
            yield
        except InputError as error:
            self.refuse(error)


class Document(QObject):
    """The one place where a design changes. It keeps its `view` and `results` in step."""

    design_changed = Signal()
    """Any edit, undo or redo."""
    fabric_changed = Signal()
    """Before `design_changed`, unless only the layout changed."""
    file_changed = Signal()
    """The path, the title or whether there is unsaved work."""

    def __init__(
        self, design: Design | None = None, path: Path | None = None, parent: QObject | None = None
    ) -> None:
        super().__init__(parent)
        self.design = design or Design()
        self.fabric = _expanded(self.design)
        self.path = path
        self.is_file_missing = False
        self.undo_stack = QUndoStack(self)
        self.undo_stack.cleanChanged.connect(self.file_changed)
        self.view = ViewState(self.fabric, self)
        self.results = Results(self)
        self.notices = Notices(self)

    @property
    def title(self) -> str:
        return self.path.name if self.path else self.design.name or UNTITLED

    @property
    def is_dirty(self) -> bool:
        return self.is_file_missing or not self.undo_stack.isClean()

    def mark_saved(self, path: Path) -> None:
        self.path = path
        self.undo_stack.setClean()
        self.mark_file_missing(False)

    def mark_file_missing(self, is_missing: bool) -> None:
        self.is_file_missing = is_missing
        self.file_changed.emit()

    def apply(self, edit: Edit | Callable[[], Edit | None], merge: str = "") -> bool:
        """Make an edit as one undo step, or show why it cannot be made.

        Pass a function if working the edit out may raise InputError, or takes long on a large
        design: it must touch no Qt object. Consecutive edits with the same `merge` key, such as
        nudges, become one step.
        """
        with self.notices.refusing():
            self.apply_or_raise(edit, merge)
            return True
        return False

    def apply_or_raise(
        self, edit: Edit | Callable[[], Edit | None] | None, merge: str = ""
    ) -> None:
        """Make an edit, for a caller that shows an InputError in a place of its own."""
        if is_waiting():
            raise InputError("the design is still being worked on.", "Try again.")
        edit = derive(self.fabric, edit) if callable(edit) else edit
        if edit is None or not edit.steps:
            return
        after = derive(self.fabric, apply_edit, self.design, edit)
        if after != self.design:
            layout_only = all(is_layout_path(step.path) for step in edit.steps)
            fabric = None if layout_only else _expanded(after, self.fabric)
            self.undo_stack.push(_Change(self, edit.label, after, fabric, merge))

    def _set_design(self, design: Design, fabric: Fabric | None) -> None:
        renamed = design.name != self.design.name
        if fabric is None:
            self.design, self.fabric = design, self.fabric.with_layout_of(design)
            self.view.fabric = self.fabric
        else:
            # All three are in step before any of them signals.
            with self.view.following(fabric), self.results.expiring():
                self.design, self.fabric = design, fabric
                self.fabric_changed.emit()
        self.design_changed.emit()
        if renamed:
            self.file_changed.emit()

    def pin_baseline(self) -> None:
        """Compare all later results with the present ones."""
        if self.results.is_stale:
            self.notices.tell("The results are stale: pin them once they are solved.")
        else:
            self.results.set_baseline(self.results.solution)


def _expanded(design: Design, before: Fabric | None = None) -> Fabric:
    is_slow = (before is not None and is_large(before)) or will_be_large(design)
    return wait_for(partial(expand, design)) if is_slow else expand(design)


class DesignContext(NamedTuple):
    """The target of a command on one design: what a dialog about it is made with."""

    parent: QWidget
    document: Document


class _Change(QUndoCommand):
    """The one undo command. It keeps designs, which share what is unchanged, and no fabrics."""

    def __init__(
        self, document: Document, label: str, after: Design, fabric: Fabric | None, merge: str
    ) -> None:
        super().__init__(without_mnemonics(label).replace("\n", " "))
        self._document = document
        self._before = document.design
        self._after = after
        self._layout_only = fabric is None
        self._ready = fabric
        self._merge = merge

    def redo(self) -> None:
        ready, self._ready = self._ready, None
        self._go_to(self._after, ready)

    def undo(self) -> None:
        self._go_to(self._before, None)

    def _go_to(self, design: Design, ready: Fabric | None) -> None:
        fabric = None if self._layout_only else ready or _expanded(design, self._document.fabric)
        self._document._set_design(design, fabric)

    def id(self) -> int:
        return 1 if self._merge else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Change) or other._merge != self._merge:
            return False
        self._after, self._layout_only = other._after, self._layout_only and other._layout_only
        return True
