"""Takes work on a large design out of the window's thread.

The caller waits for the result as for that of any function, but the event loop goes on: the window
paints, and its views pan and zoom. All else that happens meanwhile (keys, clicks, timers, results)
takes its turn afterwards, in order. So nothing changes under the work, or under its caller.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer, Signal, SignalInstance
from PySide6.QtGui import QKeyEvent, QMouseEvent, QSinglePointEvent, QWindow
from PySide6.QtWidgets import QApplication
from shiboken6 import delete, isValid

from designer.bundled import load_once
from designer.fabric.fabric import Fabric
from designer.model.cache import cache_from_now_on, current_cache
from designer.model.design import Design
from designer.model.structure import check_structure

Arguments = ParamSpec("Arguments")
ResultT = TypeVar("ResultT")

# Up to this many links or parts, a few passes over them take less than a frame.
MAX_ROWS_AT_ONCE = 10_000
STEERS = "steers"
"""The property of a widget whose wheel and middle button only move its camera."""

# The window's thread waits this long for the interpreter after each call into Qt or numpy.
_SWITCH_INTERVAL_S = 0.0002
_STEP_S = 0.004
_BUSY_AFTER_MS = 150
# The system takes a moment to move the keyboard's focus when a dialog opens or closes.
_FOCUS_PATIENCE_S, _FOCUS_RETRY_MS = 0.5, 5
_Type = QEvent.Type
_HELD = {
    *(_Type.KeyPress, _Type.KeyRelease, _Type.ShortcutOverride, _Type.Wheel, _Type.NativeGesture),
    *(_Type.MouseButtonPress, _Type.MouseButtonRelease, _Type.MouseButtonDblClick, _Type.MouseMove),
    *(_Type.ContextMenu, _Type.Close),
}


def is_large(fabric: Fabric) -> bool:
    return max(fabric.size, len(fabric.links.a)) > MAX_ROWS_AT_ONCE


def will_be_large(design: Design) -> bool:
    """Say whether a design has many parts, without expanding it."""
    lines = sum(len(block.components) + len(block.links) for _, block in design.scopes())
    return lines > MAX_ROWS_AT_ONCE or check_structure(design)[None].slots > MAX_ROWS_AT_ONCE


def derive(
    fabric: Fabric,
    work: Callable[Arguments, ResultT],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> ResultT:
    """Do work that grows with a fabric: at once if that is small, and else as `wait_for` does."""
    bound = partial(work, *arguments, **keywords)
    return wait_for(bound) if is_large(fabric) else bound()


def wait_for(work: Callable[[], ResultT]) -> ResultT:
    """Return what a function gives in the background thread, or raise what it raises.

    It may read the window's state, but must touch no Qt object. Never call this while painting.
    """
    if threading.current_thread() is not threading.main_thread() or is_waiting():
        return work()
    return _turns().wait_for(work)


@contextmanager
def in_steps(fabric: Fabric | None) -> Iterator[None]:
    """Have `give_way` break up the building of a large design's widgets, which no thread can do.

    With no fabric, nothing is broken up.
    """
    turns = _turns()
    was_in_steps, turns.is_in_steps = turns.is_in_steps, fabric is not None and is_large(fabric)
    try:
        give_way()
        yield
    finally:
        turns.is_in_steps = was_in_steps


def give_way() -> None:
    """Within `in_steps`, let the window paint and steer if it has not done so for a while."""
    turns = _turns()
    if turns.is_in_steps and time.monotonic() - turns.waited_at_s > _STEP_S:
        wait_for(lambda: None)


def is_waiting() -> bool:
    return _turns().is_waiting


def busy_changed() -> SignalInstance:
    """Return the signal that says whether the user has been kept waiting for a noticeable time."""
    return _turns().busy_changed


def in_turn(owner: QObject, call: Callable[[], object]) -> None:
    """Make a call now, or after the wait and all that it held up if its owner is still there."""
    turns = _turns()
    if turns.is_waiting or turns.held:
        turns.hold(owner, call)
    else:
        call()


def delete_in_turn(doomed: QObject) -> None:
    """Delete later, but never under a caller that waits; within `in_steps`, one at a time."""
    turns = _turns()
    if turns.is_waiting or turns.is_in_steps:
        turns.hold(doomed, doomed.deleteLater)
    else:
        doomed.deleteLater()


def start_in_background(work: Callable[[], ResultT]) -> Future[ResultT]:
    """Start work that nobody waits for, and that reads none of the window's state."""
    return _turns().executor.submit(work)


def forget_derived() -> None:
    """Let go of what the background thread remembers, which is as large as a design."""
    start_in_background(lambda: current_cache().clear())


class _Turns(QObject):
    """The background thread, and the queue of what waits for it."""

    busy_changed = Signal(bool)
    _finished = Signal()

    def __init__(self) -> None:
        super().__init__()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self.executor = ThreadPoolExecutor(1, "background", cache_from_now_on)
        self.is_waiting = self.is_in_steps = self._is_busy = self._is_turn = False
        self.waited_at_s = self._sent_at_s = 0.0
        self.held: deque[tuple[QObject, Callable[[], object]]] = deque()
        self._events: deque[tuple[QWindow, QEvent]] = deque()
        self._next_turn = QTimer(self, singleShot=True)
        self._next_turn.timeout.connect(self._take_a_turn)
        self._getting_busy = QTimer(self, singleShot=True, interval=_BUSY_AFTER_MS)
        self._getting_busy.timeout.connect(lambda: self._set_busy(True))

    def wait_for(self, work: Callable[[], ResultT]) -> ResultT:
        loop = QEventLoop()
        self._finished.connect(loop.quit, Qt.ConnectionType.QueuedConnection)
        for window in QApplication.topLevelWindows():
            window.installEventFilter(self)
        self.is_waiting = True
        if not self._getting_busy.isActive():
            self._getting_busy.start()
        future = self.executor.submit(work)
        future.add_done_callback(lambda _: self._finished.emit())
        loop.exec()
        future.exception()  # The loop also ends when the application does.
        delete(loop)
        self.is_waiting, self.waited_at_s = False, time.monotonic()
        self._next_turn.start(0)
        return future.result()

    def hold(self, owner: QObject, call: Callable[[], object]) -> None:
        self.held.append((owner, call))
        self._next_turn.start(0)

    def _set_busy(self, is_busy: bool) -> None:
        self._getting_busy.stop()
        if is_busy != self._is_busy:
            self._is_busy = is_busy
            if is_busy:
                QApplication.setOverrideCursor(Qt.CursorShape.BusyCursor)
            else:
                QApplication.restoreOverrideCursor()
            self.busy_changed.emit(is_busy)

    def _take_a_turn(self) -> None:
        if self.is_waiting:
            return
        if not self.held:
            for window in QApplication.topLevelWindows():
                window.removeEventFilter(self)
            self._set_busy(False)
            return
        if self._is_focus_on_its_way:
            self._next_turn.start(_FOCUS_RETRY_MS)
            return
        self._next_turn.start(0)  # First, since a call that asks a question returns only after it.
        owner, call = self.held.popleft()
        was_turn, self._is_turn = self._is_turn, True
        try:
            if isValid(owner):
                call()
        finally:
            self._is_turn = was_turn

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        """Hold input up. A run of moves leaves its last, and a key held down does not pile up."""
        if not (event.type() in _HELD and event.spontaneous() and isinstance(window, QWindow)):
            return False
        # The key that began the wait comes up during it, and must not stop the user from looking.
        is_next = all(held.type() == _Type.KeyRelease for _, held in self._events)
        if (is_next and _only_looks(event)) or not (self._events or self.is_waiting):
            return False
        if event.type() == _Type.Close:
            if self._is_turn and not self.is_waiting:
                return False  # What is taking its turn has closed the window.
            event.ignore()
            self.hold(window, window.close)
        elif event.type() == _Type.ShortcutOverride:
            event.accept()  # So it comes again as a plain key.
        elif event.type() == _Type.MouseMove and self._last_held == (window, _Type.MouseMove):
            delete(self._events.pop()[1])
            self._events.append((window, event.clone()))
        elif not (self._events and isinstance(event, QKeyEvent) and event.isAutoRepeat()):
            self._events.append((window, event.clone()))
            self.hold(self, self._send_again)
        return True

    @property
    def _last_held(self) -> tuple[QWindow, QEvent.Type] | None:
        return (self._events[-1][0], self._events[-1][1].type()) if self._events else None

    @property
    def _is_focus_on_its_way(self) -> bool:
        """Whether the next event is a key, and a dialog has just opened or closed."""
        if not (self._events and isinstance(self._events[0][1], QKeyEvent)):
            return False
        focus = QApplication.focusWindow()
        has_arrived = focus and focus.isVisible() and QApplication.modalWindow() in (None, focus)
        since_s = time.monotonic() - max(self._sent_at_s, self.waited_at_s)
        return not has_arrived and since_s < _FOCUS_PATIENCE_S

    def _send_again(self) -> None:
        window, event = self._events.popleft()
        if QApplication.focusWindow():
            self._sent_at_s = time.monotonic()
        # An earlier key may have opened a dialog.
        receiver = (isinstance(event, QKeyEvent) and QApplication.focusWindow()) or window
        if isValid(receiver):
            QApplication.sendEvent(receiver, event)
        delete(event)


@load_once
def _turns() -> _Turns:
    return _Turns()


def _only_looks(event: QEvent) -> bool:
    """Say whether an event does no more than move the pointer or a camera."""
    if not isinstance(event, QSinglePointEvent):
        return False
    buttons = event.buttons() | event.button()
    if isinstance(event, QMouseEvent) and buttons != Qt.MouseButton.MiddleButton:
        return buttons == Qt.MouseButton.NoButton
    under = QApplication.widgetAt(event.globalPosition().toPoint())
    return bool(under and under.property(STEERS))
