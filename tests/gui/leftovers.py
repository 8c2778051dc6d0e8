"""Counts what a window still holds, and finds wrappers that have outlived their Qt objects."""

import gc
from collections import Counter

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication, QLayout, QLayoutItem
from shiboken6 import Shiboken, isValid

from designer.gui.work import background


def settle():
    """Finish every deletion that is due. One can lead to the next."""
    while background._turns().held:
        QApplication.processEvents()
    for _ in range(3):
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()


def stale_wrappers():
    """Name the layout items that pass for alive, though no layout holds them.

    PySide hears of no such item's deletion, and hands its wrapper out again for whatever Qt next
    puts at that address. `indexOf` compares addresses, so it is safe on a deleted item.
    """
    wrappers = [each for each in Shiboken.getAllValidWrappers() if isinstance(each, QLayoutItem)]
    layouts = [each for each in wrappers if isinstance(each, QLayout)]
    items = [each for each in wrappers if not isinstance(each, QLayout)]
    return [type(item).__name__ for item in items if all(box.indexOf(item) < 0 for box in layouts)]


def census():
    """Count live Qt objects, live wrappers, and deleted objects that are still held, by class.

    The last are only of Python's subclasses: `findChildren` itself keeps the empty, harmless
    wrapper of each object that Qt made.
    """
    roots = [widget for widget in QApplication.topLevelWidgets() if widget.parent() is None]
    objects = _by_class(each for root in roots for each in (root, *root.findChildren(QObject)))
    held = (each for each in gc.get_objects() if issubclass(type(each), QObject))
    ours = (each for each in held if not type(each).__module__.startswith("PySide6"))
    return {
        "objects": objects,
        "wrappers": _by_class(Shiboken.getAllValidWrappers()),
        "dead": _by_class(each for each in ours if not isValid(each)),
    }


def _by_class(things):
    return Counter(type(thing).__name__ for thing in things)
