"""The one way to declare a command. Menus, buttons, shortcuts and the manual are made from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from designer.gui.theme import set_icon
from designer.gui.work.background import in_turn, is_waiting

Target = TypeVar("Target", contravariant=True)
Whole = TypeVar("Whole")
Key = str | QKeySequence.StandardKey


@dataclass(frozen=True)
class Command(Generic[Target]):
    """Something that the user can do to a target: the window, the canvas or another view."""

    id: str
    text: str
    run: Callable[[Target], object]
    keys: tuple[Key, ...] = ()
    applies: Callable[[Target], object] = lambda target: True
    icon: str = ""
    is_checked: Callable[[Target], bool] | None = None
    detail: Callable[[Target], str] | None = None
    """Follows the text, as the edit's name follows Undo."""

    def on(self, part_of: Callable[[Whole], Target | None]) -> "Command[Whole]":
        """Return this plain command for what holds its target. It is disabled without one."""

        def run(whole: Whole) -> None:
            if (part := part_of(whole)) is not None:
                self.run(part)

        def applies(whole: Whole) -> object:
            return (part := part_of(whole)) is not None and self.applies(part)

        return Command(self.id, self.text, run, self.keys, applies, self.icon)


@dataclass(frozen=True)
class Menu(Generic[Target]):
    """A table of commands is a sequence of these. An entry of None is a separator."""

    title: str
    entries: "Sequence[Command[Target] | Menu[Target] | None]" = ()
    is_choice: bool = False
    """Whether just one of its commands is checked at a time."""
    fill: Callable[[Target, QMenu], None] | None = None
    """Lists what is known only when it opens, such as recent files."""

    def walk(self) -> Iterator[tuple[str, Command[Target]]]:
        """Yield each command, with the titles of the menus that lead to it."""
        for entry in self.entries:
            if isinstance(entry, Menu):
                yield from ((f"{self.title} › {trail}", each) for trail, each in entry.walk())
            elif entry is not None:
                yield self.title, entry


class Actions(QObject):
    """A QAction for each command of a table, by its id.

    The menu bar borrows, from the view in front, the menus whose titles it has itself.
    Shortcuts work in `owner`, and each command runs inside `around`.
    """

    def __init__(
        self,
        owner: QWidget,
        target: Whole,
        table: Sequence[Menu[Whole]],
        reach: Qt.ShortcutContext = Qt.ShortcutContext.WidgetShortcut,
        around: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        super().__init__(owner)
        self.table: Sequence[Menu[Any]] = table
        self._target: Any = target
        self._around = around
        self._commands: dict[str, Command[Any]] = {
            command.id: command for menu in table for _, command in menu.walk()
        }
        self.by_id = {key: self._make_action(each, reach) for key, each in self._commands.items()}
        owner.addActions(list(self.by_id.values()))

    def __getitem__(self, command_id: str) -> QAction:
        return self.by_id[command_id]

    def refresh(self) -> None:
        """Enable, check and word each action as its command says."""
        for command in self._commands.values():
            action = self[command.id]
            action.setEnabled(bool(command.applies(self._target)))
            if command.is_checked:
                action.setChecked(command.is_checked(self._target))
            if command.detail:
                action.setText(f"{command.text} {command.detail(self._target)}".strip())

    def fill(
        self,
        menu: QMenu,
        entries: Iterable[Command[Any] | Menu[Any] | None],
        before: QAction | None = None,
    ) -> list[QAction]:
        """Put entries of the table in a menu, and return their actions."""
        actions = [self._action_for(entry, menu) for entry in entries]
        menu.insertActions(before, actions)  # type: ignore[arg-type]
        return actions

    def popup(self, entries: Iterable[Command[Any]], parent: QWidget, point: QPoint) -> None:
        """Offer those of some commands that apply, at a point of a widget."""
        if offered := [command for command in entries if command.applies(self._target)]:
            menu = QMenu(parent)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            self.fill(menu, offered)
            menu.popup(parent.mapToGlobal(point))

    def menu_button(self, declared: Menu[Any], parent: QWidget) -> QPushButton:
        button, menu = QPushButton(declared.title), QMenu(parent)
        self.fill(menu, declared.entries)
        button.setMenu(menu)
        return button

    def _action_for(self, entry: Command[Any] | Menu[Any] | None, menu: QMenu) -> QAction:
        if entry is None:
            separator = QAction(menu)
            separator.setSeparator(True)
            return separator
        if isinstance(entry, Command):
            return self[entry.id]
        inner = QMenu(entry.title, menu)
        actions = self.fill(inner, entry.entries)
        if entry.is_choice:
            group = QActionGroup(inner)
            for action in actions:
                group.addAction(action)
        if entry.fill:
            inner.aboutToShow.connect(partial(entry.fill, self._target, inner))
        return inner.menuAction()

    def _make_action(self, command: Command[Any], reach: Qt.ShortcutContext) -> QAction:
        action = QAction(command.text, self, checkable=command.is_checked is not None)
        action.setToolTip(command.text)  # Else it has the detail, which may look like markup.
        action.setShortcuts(_key_sequences(command.keys))
        action.setShortcutContext(reach)
        action.triggered.connect(lambda: self._run(command))
        if command.icon:
            set_icon(action, command.icon)
        return action

    def _run(self, command: Command[Any]) -> None:
        if is_waiting():  # A platform's own menu bar is not held up as other input is.
            in_turn(self, partial(self._run, command))
            return
        with self._around():
            if command.applies(self._target):
                command.run(self._target)


def _key_sequences(keys: Iterable[Key]) -> list[QKeySequence]:
    """Return each key once, since one that is bound twice does nothing."""
    found: list[QKeySequence] = []
    for key in keys:
        found += [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
    return list({sequence.toString(): sequence for sequence in found}.values())
