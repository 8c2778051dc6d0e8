"""A heading that opens to show its content."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from designer.gui.icons import set_icon
from designer.gui.widgets.building import column
from designer.gui.widgets.labels import without_mnemonics


class Disclosure(QWidget):
    """Its content is built when it is first opened, so that a long form costs little."""

    def __init__(self, title: str, build: Callable[[], QWidget], is_open: bool = False) -> None:
        super().__init__()
        self._build = build
        self.content: QWidget | None = None
        self.heading = QToolButton()
        self.heading.setProperty("role", "section")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setCheckable(True)
        self.heading.setChecked(is_open)
        self.heading.toggled.connect(self._show_content)
        self._column = column(self.heading, spacing=2)
        self.setLayout(self._column)
        self.set_title(title)
        self._show_content(is_open)

    def set_title(self, title: str) -> None:
        self.heading.setText(without_mnemonics(title))

    def _show_content(self, is_open: bool) -> None:
        set_icon(self.heading, "expanded" if is_open else "collapsed")
        if is_open and self.content is None:
            self.content = self._build()
            self.content.setContentsMargins(8, 0, 0, 6)
            self._column.addWidget(self.content)
            chain_focus(self.heading, self.content)
        if self.content is not None:
            self.content.setVisible(is_open)


def chain_focus(after: QWidget, content: QWidget) -> None:
    """Put late-built content next in the Tab order, where Qt would have put it last."""
    for widget in (content, *content.findChildren(QWidget)):
        is_stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if is_stop and widget.window() is after.window():
            QWidget.setTabOrder(after, widget)
            after = widget
