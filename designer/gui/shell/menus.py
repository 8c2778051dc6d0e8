"""The menu bar and the tool bar, made from the window's commands."""

from collections.abc import Iterator

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolButton, QWidget

from designer.gui.widgets.building import holder, row
from designer.gui.widgets.commands import Actions

# Alt and its first letter opens a menu, unless that is another's.
_MNEMONICS = {"Arrange": "A&rrange"}
# The command that borrowed ones go before, in a menu where they do not go last.
_ENDS = {"File": "close"}


class Menus:
    """The view in front lends its own commands for as long as it is there."""

    def __init__(self, window: QMainWindow, commands: Actions) -> None:
        self._commands = commands
        self._menus: dict[str, QMenu] = {}
        self._lent: list[tuple[QMenu, QAction]] = []
        for declared in commands.table:
            title = declared.title
            menu = self._menus[title] = window.menuBar().addMenu(_MNEMONICS.get(title, f"&{title}"))
            menu.aboutToShow.connect(commands.refresh)
            commands.fill(menu, declared.entries)

    def follow(self, view: QWidget | None) -> None:
        """Offer what suits the view in front, or the start page for None."""
        self._commands.refresh()
        for menu, action in self._lent:
            menu.removeAction(action)
            if action.isSeparator():
                action.deleteLater()
        self._lent = []
        for commands in view.findChildren(Actions) if view else ():
            self._borrow(commands)
        for menu in self._menus.values():
            menu.menuAction().setVisible(not menu.isEmpty())

    def _borrow(self, commands: Actions) -> None:
        for declared in commands.table:
            if (menu := self._menus.get(declared.title)) is not None:
                end = self._commands[_ENDS[declared.title]] if declared.title in _ENDS else None
                # Qt hides a separator that is first, last or next to another.
                actions = commands.fill(menu, (None, *declared.entries, None), end)
                self._lent += [(menu, action) for action in actions]

    def available(self) -> Iterator[tuple[str, QAction]]:
        """Yield each action that can be run now, with the menus that lead to it."""
        self._commands.refresh()
        for title, menu in self._menus.items():
            yield from _actions_in(menu, title)


def _actions_in(menu: QMenu, trail: str) -> Iterator[tuple[str, QAction]]:
    inner = {child.menuAction(): child for child in menu.findChildren(QMenu)}
    for action in menu.actions():
        if action in inner:
            yield from _actions_in(inner[action], f"{trail} › {action.iconText()}")
        elif action.isEnabled() and action.isVisible() and not action.isSeparator():
            yield trail, action


def add_tool_bar(window: QMainWindow, commands: Actions, tabs: QWidget) -> None:
    bar = window.addToolBar("Tools")
    bar.setMovable(False)
    bar.setIconSize(QSize(18, 18))
    bar.toggleViewAction().setVisible(False)
    for ids in (("start_page", "open", "save"), ("undo", "redo")):
        bar.addActions([commands[each] for each in ids])
        bar.addSeparator()
    middle = holder(row(tabs, None))
    middle.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    bar.addWidget(middle)
    bar.addAction(commands["toggle_panels"])
    keys = commands["search"].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    for command_id, text in (
        ("grow", "Grow"),
        ("settings", "Settings"),
        ("search", f"Commands   {keys}"),
    ):
        commands[command_id].setIconText(text)
        tool = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        tool.setDefaultAction(commands[command_id])
        tool.setProperty("role", "search" if command_id == "search" else "")
        bar.addWidget(tool)
