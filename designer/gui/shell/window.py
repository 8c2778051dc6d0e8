"""The main window: the start page, and a tab for each open design."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QUndoGroup,
)
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget, QWidget

from designer.gui.collector import Collector
from designer.gui.compare.columns import COMPARE, Column, Comparison, variant_of
from designer.gui.document import Document
from designer.gui.recovery import abandoned_work, wait_for_autosaves
from designer.gui.settings import settings
from designer.gui.shell.files import Files
from designer.gui.shell.menus import Menus, add_tool_bar
from designer.gui.shell.page import DesignPage
from designer.gui.shell.reopening import TabKeeper
from designer.gui.shell.status import StatusBar
from designer.gui.shell.tabs import DesignTabs, marked
from designer.gui.shell.workspace import Workspace
from designer.gui.start.page import StartPage
from designer.gui.theme import apply_theme, theme_for
from designer.gui.widgets.building import column, holder
from designer.gui.widgets.commands import Actions, Menu
from designer.gui.widgets.labels import restyle
from designer.gui.widgets.messages import APPLICATION_NAME, NoticeBar
from designer.gui.work.background import forget_derived, give_way, in_steps, in_turn
from designer.installed import installed_plugins
from designer.model.design import Design

_FIRST_SIZE_PX = (1440, 900)
_MAX_TITLE_CHARACTERS = 80


class MainWindow(QMainWindow):
    """It is handed its table of commands, since they act on it."""

    def __init__(self, table: "Sequence[Menu[MainWindow]]") -> None:
        super().__init__()
        self.collector = Collector(self)
        self.follow_theme_setting()
        QApplication.styleHints().colorSchemeChanged.connect(self.follow_theme_setting)
        self.pages: list[DesignPage] = []
        self.page: DesignPage | None = None
        """The design in front; None on the start page."""
        self.files = Files(self, self)
        self.comparison = Comparison(self)
        self.comparison.tab_wanted.connect(self._edit_beside_comparison)
        self.comparison.variant_wanted.connect(self.try_variant)
        self.tab_keeper = TabKeeper(self, self)
        self.undo_group = QUndoGroup(self)
        self.tabs = DesignTabs()
        self.tabs.currentChanged.connect(self._show_tab)
        self.tabs.tabBarClicked.connect(self._show_tab)
        self.tabs.tabMoved.connect(lambda old, new: self.pages.insert(new, self.pages.pop(old)))
        self.tabs.tabCloseRequested.connect(lambda index: self.close_page(self.pages[index]))
        self.commands = Actions(self, self, table, Qt.ShortcutContext.WindowShortcut)
        self.undo_group.indexChanged.connect(self.commands.refresh)
        self.start_page = StartPage(self.commands, self.open_design, self.files.open_sources)
        self.workspace = Workspace()
        self.banner = NoticeBar()
        self.plugin_notice, self.reopening_notice = NoticeBar(), NoticeBar()
        if skipped := [str(plugin) for plugin in installed_plugins() if plugin.failure]:
            self.plugin_notice.offer("\n".join(skipped), {})
        self._stack = QStackedWidget()
        self._stack.addWidget(self.start_page)
        self._stack.addWidget(self.workspace)
        notices = (self.plugin_notice, self.reopening_notice, self.banner)
        self.setCentralWidget(holder(column(*notices, self._stack, spacing=0)))
        self.status = StatusBar(partial(self.show_panel, "findings"))
        self.setStatusBar(self.status)
        self.menus = Menus(self, self.commands)
        add_tool_bar(self, self.commands, self.tabs)
        self.setAcceptDrops(True)
        self._restore_geometry()
        self.show_page(None)

    def _restore_geometry(self) -> None:
        geometry = settings().value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableSize()
            self.resize(min(_FIRST_SIZE_PX[0], room.width()), min(_FIRST_SIZE_PX[1], room.height()))

    def follow_theme_setting(self) -> None:
        apply_theme(theme_for(str(settings().value("theme", "system"))))

    @property
    def document(self) -> Document | None:
        return self.page.document if self.page else None

    def open_design(
        self, design: Design, path: Path | None = None, unsaved: bool = True
    ) -> Document:
        """Show a design in a new tab. `unsaved` says that closing it would lose work."""
        document = Document(design, path)
        with in_steps(document.fabric):
            page = DesignPage(document)
            if unsaved:
                document.undo_stack.resetClean()
            self._add(page)
            give_way()
        self.show_page(page)
        return document

    def _add(self, page: DesignPage) -> None:
        document = page.document
        self.undo_group.addStack(document.undo_stack)
        document.file_changed.connect(self._show_titles)
        page.view_shown.connect(self._mount_view_actions)
        page.design_made.connect(self.open_design)
        document.view.sheet_requested.connect(self._show_sheets)
        page.canvas.foreign_text_pasted.connect(self.open_text)
        page.disk.changed.connect(partial(self.files.offer_reload, page))
        page.disk.missing_changed.connect(partial(self.files.follow_missing, page))
        self.pages.append(page)
        self.comparison.opened(document)
        self.workspace.pages.addWidget(page)
        give_way()
        self.status.add(page)
        self.tabs.addTab("")

    def try_variant(self) -> None:
        """Open a copy of the design in front, compared with it, and ready for a change."""
        from designer.gui.panels.inspector import InspectorPanel
        from designer.studies.regeneration import recipe_of

        if (source := self.document) is None:
            return
        with source.notices.refusing():
            self.comparison.add(source)
            self.comparison.check_room()
            taken = {page.document.design.name for page in self.pages}
            self.comparison.add(self.open_design(variant_of(source, taken), unsaved=False))
            self.show_view(COMPARE)
            inspector = self.show_panel("inspector") if recipe_of(source.design) else None
            if isinstance(inspector, InspectorPanel):
                inspector.open_recipe()

    def _edit_beside_comparison(self, column: Column) -> None:
        if isinstance(column, Document):
            self.show_page(next(page for page in self.pages if page.document is column))
        elif column.is_snapshot:  # It opens as a copy, so that Save never writes over it.
            self.comparison.replace(column, self.open_design(column.design, unsaved=False))
        else:
            self.files.open_sources([column.path])
        self.show_view(COMPARE)

    def open_text(self, text: str) -> None:
        """Import pasted or dropped text."""
        if text.strip():
            self.files.start_import(text=text)

    def show_page(self, page: DesignPage | None) -> None:
        self.page = page
        self.undo_group.setActiveStack(page.document.undo_stack if page else None)  # type: ignore[arg-type]
        self.workspace.follow(page)
        self.status.follow(page)
        restyle(self.tabs, "idle", page is None)
        if page is not None:
            self.tabs.setCurrentIndex(self.pages.index(page))
            self.workspace.pages.setCurrentWidget(page)
        self._stack.setCurrentWidget(self.workspace if page else self.start_page)
        (page.current_view if page else self.start_page).setFocus()
        self._mount_view_actions()
        self._show_titles()

    def _show_tab(self, index: int) -> None:
        if 0 <= index < len(self.pages) and self.pages[index] is not self.page:
            self.show_page(self.pages[index])

    def _mount_view_actions(self) -> None:
        self.menus.follow(self.page.current_view if self.page else None)

    def _show_titles(self) -> None:
        self.tabs.show_titles([page.document for page in self.pages])
        document = self.document
        title = marked(document.title[:_MAX_TITLE_CHARACTERS], document) if document else ""
        # Qt would take [*] in a title for its own mark of unsaved work.
        title = title.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{title} – {APPLICATION_NAME}" if title else APPLICATION_NAME)

    def show_panel(self, panel_id: str) -> QWidget | None:
        return self.workspace.show_panel(panel_id)

    def _show_sheets(self) -> None:
        self.show_panel("sheets")

    def show_view(self, view_id: str) -> QWidget | None:
        return self.page.show_view(view_id) if self.page else None

    def close_page(self, page: DesignPage) -> None:
        if self.files.may_close(page):
            self._remove(page)

    def _remove(self, page: DesignPage) -> None:
        index, in_front = self.pages.index(page), self.page
        page.solve.cancel()
        page.autosave.discard()
        page.document.file_changed.disconnect(self._show_titles)
        self.pages.remove(page)
        self.comparison.closed(page.document)
        self.tabs.removeTab(index)
        if in_front is page:
            in_front = self.pages[min(index, len(self.pages) - 1)] if self.pages else None
        self.show_page(in_front)
        self.status.forget(page)
        self.undo_group.removeStack(page.document.undo_stack)
        with in_steps(page.document.fabric):
            self.workspace.forget(page)
            self.workspace.pages.removeWidget(page)
            page.discard()
        forget_derived()
        self.collector.is_much_dropped = True

    def reopen_tabs(self) -> None:
        if faults := self.tab_keeper.reopen():
            self.reopening_notice.offer("\n".join(faults), {})

    def offer_recovery(self) -> None:
        work = abandoned_work()
        if work:
            listed = ", ".join(f"{w.title} ({w.saved_at:%d %b %H:%M})" for w in work[:5])
            answers = {
                "Recover": lambda: self.files.recover(work),
                "Discard": lambda: self.files.discard(work),
            }
            self.banner.offer(f"The last run ended with unsaved work: {listed}.", answers)

    def closeEvent(self, event: QCloseEvent) -> None:
        in_front = self.document  # Asking about unsaved work turns to each such tab.
        if not all(map(self.files.may_close, self.pages)):
            event.ignore()
            return
        settings().setValue("geometry", self.saveGeometry())
        self.workspace.remember_layout()
        self.tab_keeper.finish(in_front)
        self.hide()
        for page in self.pages[::-1]:
            self._remove(page)
        wait_for_autosaves()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_titles()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls() or event.mimeData().hasText():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        if paths:
            in_turn(self, partial(self.files.open_sources, paths))
        else:
            in_turn(self, partial(self.open_text, event.mimeData().text()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.open_text(QApplication.clipboard().text())
        elif event.key() == Qt.Key.Key_Escape and self.page is not None:
            self.page.current_view.setFocus()
        else:
            super().keyPressEvent(event)
