"""Messages that do not interrupt: a strip with buttons, and a note that fades."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from designer.gui.widgets.building import button, clear_layout, icon_button, row
from designer.gui.widgets.labels import label

_TOAST_MS = 9000
_TOAST_WIDTH_PX = 520


class NoticeBar(QFrame):
    """Stays until it is answered or closed."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.text = label(wrap=True)
        self._answers = row()
        layout = row(self.text, self._answers, icon_button("close", "Dismiss", self.hide), margin=6)
        layout.setStretch(0, 1)
        self.text.setIndent(6)
        self.setLayout(layout)
        self.hide()

    def offer(self, text: str, answers: Mapping[str, Callable[[], object]]) -> None:
        self.text.setText(text)
        clear_layout(self._answers)
        for name, action in answers.items():
            self._answers.addWidget(button(name, partial(self._answer, action)))
        self.show()

    def _answer(self, action: Callable[[], object]) -> None:
        self.hide()
        action()


class Toast(QFrame):
    """Floats over the bottom of its parent, so that nothing moves under the pointer."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._area = parent
        self.setProperty("role", "toast")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.text = label(wrap=True)
        self.setLayout(row(self.text, margin=10))
        self._timer = QTimer(self, singleShot=True, interval=_TOAST_MS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def tell(self, text: str) -> None:
        self.text.setText(text)
        wanted = self.fontMetrics().horizontalAdvance(text) + 30
        width = min(wanted, _TOAST_WIDTH_PX, self._area.width() - 20)
        self.resize(width, self.heightForWidth(width))
        self.move((self._area.width() - width) // 2, self._area.height() - self.height() - 20)
        self.show()
        self.raise_()
        self._timer.start()
