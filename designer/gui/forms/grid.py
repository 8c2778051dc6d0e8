"""The rows of a form."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from designer.gui.forms.editors import Editor
from designer.gui.widgets.building import column, row
from designer.gui.widgets.labels import label, plain_tooltip

_NAME_PARTS, _EDITOR_PARTS = 4, 6
_GAP_PX = 4


class EditorGrid(QWidget):
    """Editors, each beside its name, or beneath it where either needs the width."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._column = column(spacing=_GAP_PX)
        self.setLayout(self._column)
        self._lines: dict[Editor, QBoxLayout] = {}
        self._rows: dict[Editor, QBoxLayout] = {}
        """Each holds an editor's line, and what is put under it."""

    def add_row(self, editor: Editor, tip: str) -> None:
        name = label(editor.slot.name, "muted", wrap=True)
        name.setContentsMargins(0, 4, 0, 0)
        name.setAlignment(Qt.AlignmentFlag.AlignTop)
        line = self._lines[editor] = row(spacing=_GAP_PX)
        for widget, parts in ((name, _NAME_PARTS), (editor, _EDITOR_PARTS)):
            widget.setToolTip(plain_tooltip(tip))
            widget.setMinimumWidth(40)
            line.addWidget(widget, parts)
        self._rows[editor] = column(line, spacing=_GAP_PX)
        self._column.addLayout(self._rows[editor])
        editor.refreshed.connect(self._place)

    def add_section(self, section: QWidget) -> None:
        self._column.addWidget(section)

    def put_under(self, editor: Editor, widget: QWidget) -> None:
        self._rows[editor].addWidget(widget)

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Not at once: the layouts around it are at work, and would miss that its height changes.
        QTimer.singleShot(0, self, self._place_all)

    def _place_all(self) -> None:
        for editor in self._lines:
            self._place(editor)

    def _place(self, editor: Editor) -> None:
        part_px = (self.contentsRect().width() - _GAP_PX) / (_NAME_PARTS + _EDITOR_PARTS)
        word_px = max(map(self.fontMetrics().horizontalAdvance, editor.slot.name.split(" ")))
        fits = editor.wanted_width() <= _EDITOR_PARTS * part_px and word_px <= _NAME_PARTS * part_px
        ways = QBoxLayout.Direction
        self._lines[editor].setDirection(ways.LeftToRight if fits else ways.TopToBottom)
