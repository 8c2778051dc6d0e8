"""The menus and the tool bar."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget

from designer.drawing.overlays import OVERLAYS
from designer.gui import registry
from designer.gui.icons import set_icon
from designer.gui.settings import recent_files, settings
from designer.gui.shell import commands
from designer.gui.style import THEME_CHOICES
from designer.gui.widgets.building import holder, row
from designer.gui.widgets.labels import without_mnemonics
from designer.model.design import Design

if TYPE_CHECKING:
    from designer.gui.shell.window import MainWindow

_Key = QKeySequence.StandardKey
# On many keyboards, Ctrl+Alt with a higher digit types a bracket.
_PANELS_WITH_KEYS = 6
_TITLES = ("&File", "&Edit", "&View", "A&rrange", "&Design", "&Analyse", "&Help")


class Menus:
    """Holds every action. The view in front lends its own for as long as it is there."""

    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._menus = {t.replace("&", ""): window.menuBar().addMenu(t) for t in _TITLES}
        self.actions: dict[str, QAction] = {}
        """By text, without any ellipsis."""
        self._needing_document: list[QAction] = []
        self._lent: list[tuple[QMenu, QAction]] = []
        self._ends: dict[str, QAction] = {}
        self._file_menu(self._menus["File"])
        self._edit_menu(self._menus["Edit"])
        self._view_menu(self._menus["View"])
        self._design_menu(self._menus["Design"])
        self._analyse_menu(self._menus["Analyse"])
        self._help_menu(self._menus["Help"])
        for name, menu in self._menus.items():
            self._add_registered(name, menu)
        self._file_menu_end(self._menus["File"])
        self._tool_bar()

    def _add(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[], object],
        *keys: str | QKeySequence.StandardKey,
        icon: str = "",
        always: bool = False,
    ) -> QAction:
        action = QAction(text, self._window)
        action.triggered.connect(lambda: run())
        action.setShortcuts(_shortcuts(*keys))
        if icon:
            set_icon(action, icon)
        if not always:
            self._needing_document.append(action)
        menu.addAction(action)
        self._window.addAction(action)
        self.actions[text.removesuffix("…")] = action
        return action

    def _on_page(self, run: Callable[..., object]) -> Callable[[], object]:
        return lambda: run(self._window.page)

    def _on_window(self, run: Callable[..., object], *arguments: object) -> Callable[[], object]:
        return partial(run, self._window, *arguments)

    def _file_menu(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu, always=True)
        add("New", lambda: window.open_design(Design(), unsaved=False), _Key.New, icon="new")
        add("New from Template", lambda: window.show_page(None), "Ctrl+Shift+N", icon="home")
        add("Generate…", self._on_window(commands.generate), "Ctrl+Alt+N", icon="generate")
        add("Open…", window.files.choose_and_open, _Key.Open, icon="open")
        recent = menu.addMenu("Open Recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        menu.addSeparator()
        self._add(menu, "Save", self._on_page(window.files.save), _Key.Save, icon="save")
        self._add(menu, "Save As…", self._on_page(window.files.save_as), "Ctrl+Shift+S")
        self._add(menu, "Reload from Disk", self._on_page(window.files.reload))

    def _file_menu_end(self, menu: QMenu) -> None:
        window = self._window
        self._ends["File"] = menu.addSeparator()
        self._add(menu, "Close", self._on_page(window.close_page), "Ctrl+W", _Key.Close)
        self._add(menu, "Quit", window.close, "Ctrl+Q", _Key.Quit, always=True)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in recent_files():
            action = menu.addAction(without_mnemonics(str(path)))
            action.triggered.connect(lambda _=False, p=path: self._window.files.open_sources([p]))

    def _edit_menu(self, menu: QMenu) -> None:
        window, group = self._window, self._window.undo_group
        undo, redo = group.createUndoAction(window), group.createRedoAction(window)
        undo.setShortcuts(_shortcuts(_Key.Undo))
        redo.setShortcuts(_shortcuts("Ctrl+Shift+Z", "Ctrl+Y", _Key.Redo))
        for name, action in (("Undo", undo), ("Redo", redo)):
            set_icon(action, name.lower())
            action.setToolTip(name)  # Else it is the edit's name, which may look like markup.
            menu.addAction(action)
            window.addAction(action)
            self.actions[name] = action

    def _view_menu(self, menu: QMenu) -> None:
        window = self._window
        find = self._on_window(commands.open_command_palette)
        self._add(
            menu, "Command Palette…", find, "Ctrl+K", "Ctrl+Shift+P", icon="search", always=True
        )
        menu.addSeparator()
        for number, view in enumerate(registry.VIEWS, 1):
            self._add(menu, view.title, partial(window.show_view, view.id), f"Alt+{number}")
        menu.addSeparator()
        overlays = menu.addMenu("Colour By")
        for name, title in OVERLAYS.items():
            self._add(overlays, title, self._on_window(commands.show_overlay, name))
        panels = menu.addMenu("Panels")
        for number, panel in enumerate(registry.PANELS, 1):
            keys = [f"Ctrl+Alt+{number}"] * (number <= _PANELS_WITH_KEYS)
            self._add(panels, panel.title, partial(window.show_panel, panel.id), *keys)
        panels.addSeparator()
        shown = panels.addMenu("Show or Hide")
        shown.addActions([dock.toggleViewAction() for dock in window.workspace.docks.values()])
        self._add(panels, "Reset Layout", window.workspace.reset_layout)
        hide = window.workspace.toggle_docks
        self._add(menu, "Hide or Show All Panels", hide, "Ctrl+\\", "Shift+F11", icon="panels")
        self._theme_menu(menu.addMenu("Theme"))
        for text, step, key in (("Next", 1, _Key.NextChild), ("Previous", -1, _Key.PreviousChild)):
            turn = self._on_window(commands.turn_tab, step)
            self._add(menu, f"{text} Design", turn, key, always=True)

    def _theme_menu(self, menu: QMenu) -> None:
        group = QActionGroup(menu)
        for choice in THEME_CHOICES:
            use = self._on_window(commands.choose_theme, choice)
            action = group.addAction(self._add(menu, choice.title(), use, always=True))
            action.setCheckable(True)
            action.setChecked(choice == settings().value("theme", "system"))

    def _design_menu(self, menu: QMenu) -> None:
        add, on = partial(self._add, menu), self._on_window
        add("Grow into a Cluster…", on(commands.grow), "Ctrl+Shift+C", icon="grow")
        add("Design Settings…", on(commands.open_settings), "Ctrl+,", icon="settings")
        add("New Part…", on(commands.new_part))
        add("Update Catalog Figures…", on(commands.open_settings, "Catalog"))

    def _analyse_menu(self, menu: QMenu) -> None:
        add, on = partial(self._add, menu), self._on_window
        add("Solve Again", self._on_page(lambda page: page.solve.solve()), "F5")
        add("Pin as Baseline", on(commands.pin_baseline), "Ctrl+B", icon="pin")
        add("Compare with a File…", on(commands.compare_with_file))
        add("Clear Baseline", self._on_page(lambda page: page.document.results.set_baseline(None)))

    def _help_menu(self, menu: QMenu) -> None:
        add, on = partial(self._add, menu, always=True), self._on_window
        add("Manual", on(commands.open_manual), "F1", _Key.HelpContents)
        add("Show Log", on(commands.show_log))
        add("About Fabric Designer", on(commands.about))

    def _add_registered(self, name: str, menu: QMenu) -> None:
        menu.addSeparator()
        for command in registry.COMMANDS:
            if command.menu == name:
                run = partial(self._run_registered, command)
                keys = [command.shortcut] * bool(command.shortcut)
                self._add(menu, command.text, run, *keys, always=not command.needs_document)

    def _run_registered(self, command: registry.Command) -> None:
        registry.resolve(command.run)(self._window)

    def _tool_bar(self) -> None:
        bar = self._window.addToolBar("Tools")
        bar.setMovable(False)
        bar.setIconSize(QSize(18, 18))
        bar.toggleViewAction().setVisible(False)
        for names in (("New from Template", "Open", "Save"), ("Undo", "Redo")):
            bar.addActions([self.actions[name] for name in names])
            bar.addSeparator()
        tabs = holder(row(self._window.tabs, None))
        tabs.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(tabs)
        palette = self.actions["Command Palette"]
        keys = palette.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        palette.setIconText(f"Commands   {keys}")
        self.actions["Grow into a Cluster"].setIconText("Grow")
        self.actions["Design Settings"].setIconText("Settings")
        bar.addAction(self.actions["Hide or Show All Panels"])
        for name in ("Grow into a Cluster", "Design Settings", "Command Palette"):
            tool = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            tool.setDefaultAction(self.actions[name])
            tool.setProperty("role", "search" if name == "Command Palette" else "")
            bar.addWidget(tool)

    def follow(self, view: QWidget | None) -> None:
        """Enable what suits the view in front, or the start page for None."""
        for action in self._needing_document:
            action.setEnabled(view is not None)
        for menu, action in self._lent:
            menu.removeAction(action)
            if action.isSeparator():
                action.deleteLater()
        self._lent = []
        for name, menu in self._menus.items():
            own = [a for a in view.actions() if a.property("menu") == name] if view else []
            for _, group in groupby(own, lambda action: action.property("group")):
                separator = QAction(menu)
                separator.setSeparator(True)
                for action in (separator, *group):
                    menu.insertAction(self._ends.get(name), action)  # type: ignore[arg-type]
                    self._lent.append((menu, action))
            menu.menuAction().setVisible(not menu.isEmpty())

    def available(self) -> Iterator[tuple[str, QAction]]:
        """Yield each action that can be run now, with the menus that lead to it."""
        for name, menu in self._menus.items():
            yield from _actions_in(menu, name)


def _actions_in(menu: QMenu, trail: str) -> Iterator[tuple[str, QAction]]:
    inner = {child.menuAction(): child for child in menu.findChildren(QMenu)}
    for action in menu.actions():
        if action in inner:
            yield from _actions_in(inner[action], f"{trail} › {action.iconText()}")
        elif action.isEnabled() and action.isVisible() and not action.isSeparator():
            yield trail, action


def _shortcuts(*keys: str | QKeySequence.StandardKey) -> list[QKeySequence]:
    """Return each key once, since one that is bound twice does nothing."""
    found = [
        sequence
        for key in keys
        for sequence in (
            [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
        )
    ]
    return list({sequence.toString(): sequence for sequence in found}.values())
