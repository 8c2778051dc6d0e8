"""Short ways to make the layouts and buttons that every panel needs."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    QTimer,
    QTimerEvent,
    Signal,
)
from PySide6.QtGui import QAction, QFocusEvent, QKeyEvent, QKeySequence, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QHBoxLayout,
    QLayout,
    QLineEdit,
    QListWidget,
    QPushButton,
    QScrollArea,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QTreeView,
    QVBoxLayout,
    QWidget,
)

from designer.gui.theme import set_icon
from designer.gui.widgets.labels import plain_tooltip, without_mnemonics
from designer.gui.work.background import give_way, is_waiting

BoxT = TypeVar("BoxT", bound=QBoxLayout)
TreeT = TypeVar("TreeT", bound=QTreeView)
# None is a stretch.
Item = QWidget | QLayout | None

Index = QModelIndex | QPersistentModelIndex

_RETRY_MS = 5
ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)

_LONGEST_MEASURED, _LIST_FRAME_PX, _MAX_LIST_PX = 8, 32, 600


def row(*items: Item, margin: int = 0, spacing: int = 6, wide: Item = None) -> QHBoxLayout:
    """Return items side by side. `wide` is the one that takes any room to spare."""
    return _fill(QHBoxLayout(), items, margin, spacing, wide)


def column(*items: Item, margin: int = 0, spacing: int = 6, tall: Item = None) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, margin, spacing, tall)


def _fill(box: BoxT, items: Iterable[Item], margin: int, spacing: int, growing: Item) -> BoxT:
    give_way()
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, int(item is growing))
        else:
            box.addWidget(item, int(item is growing))
    return box


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    give_way()
    return widget


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    give_way()
    return area


def clear_layout(layout: QLayout) -> None:
    """Empty a layout of widgets. They live until the event loop, since one may be the caller."""
    # Not by takeAt or itemAt: the wrapper of a layout's item outlives it, and crashes PySide later.
    parent = layout.parentWidget()
    for child in parent.children() if parent else ():
        if isinstance(child, QWidget) and layout.indexOf(child) >= 0:
            child.hide()
            child.deleteLater()


def button(text: str, clicked: Callable[[], object], primary: bool = False) -> QPushButton:
    made = QPushButton(without_mnemonics(text))
    made.setProperty("primary", primary)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: clicked())
    return made


def icon_button(name: str, tip: str, clicked: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    set_icon(made, name)
    made.setToolTip(plain_tooltip(tip))
    made.setAccessibleName(tip)
    made.clicked.connect(lambda: clicked())
    return made


def link_button(text: str, clicked: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setText(without_mnemonics(text))
    made.setProperty("role", "link")
    made.clicked.connect(lambda: clicked())
    return made


class _PatientTimer(QTimer):
    """Does not go off while the window waits for the background thread."""

    def __init__(self, parent: QObject, *, singleShot: bool, interval: int) -> None:
        super().__init__(parent, singleShot=singleShot, interval=interval)
        self._delay_ms = interval

    def timerEvent(self, event: QTimerEvent) -> None:
        if is_waiting():
            self.start(_RETRY_MS)
        else:
            if self.interval() != self._delay_ms:
                self.setInterval(self._delay_ms)
                event = QTimerEvent(self.timerId())
            super().timerEvent(event)


def single_shot(
    parent: QObject, delay_ms: int, slot: Callable[[], object], is_urgent: bool = False
) -> QTimer:
    """Return a timer that calls `slot` once, some time after it was last started.

    An urgent one does so even during background work: its slot may only change what is shown.
    """
    timer = (QTimer if is_urgent else _PatientTimer)(parent, singleShot=True, interval=delay_ms)
    timer.timeout.connect(slot)
    return timer


class Dialog(QDialog):
    """It is deleted when it closes, or when the `subject` that it is about is."""

    def __init__(self, parent: QWidget | None, title: str, subject: QObject | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if subject is not None:
            subject.destroyed.connect(self.deleteLater)


def as_list(tree: TreeT, name: str) -> TreeT:
    """Give a tree the plain look that all of ours have."""
    tree.setAccessibleName(name)
    tree.setHeaderHidden(True)
    tree.setIndentation(14)
    tree.setUniformRowHeights(True)
    tree.setExpandsOnDoubleClick(False)
    return tree


def contents_list(titles: Iterable[str]) -> QListWidget:
    """Return the list of pages at the side of a dialog."""
    contents = QListWidget()
    contents.setAccessibleName("Pages")
    contents.setProperty("role", "contents")
    contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    contents.ensurePolished()
    contents.addItems(list(titles))
    return contents


class UndoPassesThrough(QObject):
    """Lets Undo and Redo reach the design from a text field, unless it is being typed in."""

    def __init__(self, field: QWidget, is_being_typed: Callable[[], bool] = bool) -> None:
        super().__init__(field)
        self._is_being_typed = is_being_typed
        field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        keys = QKeySequence.StandardKey
        return (event.matches(keys.Undo) or event.matches(keys.Redo)) and not self._is_being_typed()


def search_field(prompt: str) -> QLineEdit:
    field = QLineEdit()
    field.setPlaceholderText(prompt)
    field.setAccessibleName(prompt)
    field.setClearButtonEnabled(True)
    glass = QAction(field)
    set_icon(glass, "search")
    field.addAction(glass, QLineEdit.ActionPosition.LeadingPosition)
    UndoPassesThrough(field)
    return field


class Chooser(QComboBox):
    """A drop-down list that a scrolling wheel passes over, and long choices do not widen."""

    chosen = Signal(object)
    """The value of what the user chose."""
    left = Signal()
    """The focus has gone elsewhere than to its own list."""

    def __init__(self, name: str = "", choices: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaxVisibleItems(20)
        self.activated.connect(self._tell_choice)
        for text, value in choices:
            self.addItem(text, value)
        if not self.count():
            self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            self.setMinimumContentsLength(4)

    def _tell_choice(self) -> None:
        self.chosen.emit(self.currentData())

    def choose(self, value: Any) -> None:
        self.setCurrentIndex(self.findData(value))

    def list_width(self) -> int:
        """Return the width in which a list of its choices cuts none off."""
        longest = sorted(map(self.itemText, range(self.count())), key=len)[-_LONGEST_MEASURED:]
        widest = max(map(self.fontMetrics().horizontalAdvance, longest), default=0)
        return min(widest + _LIST_FRAME_PX, _MAX_LIST_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        """End a choice that does not fit with an ellipsis, which Qt would cut off unmarked."""
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        field = self.style().subControlRect(
            box, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideRight, field.width()
        )
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.list_width())
        super().showPopup()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.left.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def matches(query: str, text: str) -> bool:
    """Say whether every word of a search is in `text`."""
    folded = text.casefold()
    return all(word in folded for word in query.casefold().split())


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
