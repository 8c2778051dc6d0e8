"""The docks around the open designs. Each dock shows its panel for the design in front."""

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QTabBar, QTabWidget, QWidget

from designer.gui.forms.grid import EditorGrid
from designer.gui.panels.palette import PalettePanel
from designer.gui.settings import settings
from designer.gui.shell import registry
from designer.gui.shell.page import DesignPage
from designer.gui.widgets.building import single_shot
from designer.gui.work.background import delete_in_turn, derive, give_way, in_steps

_AREAS = {
    "left": Qt.DockWidgetArea.LeftDockWidgetArea,
    "right": Qt.DockWidgetArea.RightDockWidgetArea,
    "bottom": Qt.DockWidgetArea.BottomDockWidgetArea,
}
_WIDTHS_PX = {"left": 230, "right": 350}
_FAR_AWAY = QPoint(-10_000, -10_000)
# The findings need little height; the panels tabbed behind them get more when they are first seen.
_BOTTOM_SHARE, _TALL_BOTTOM_SHARE = 0.21, 0.33
_FIRST_RIGHT_SHARE = 0.64


class _Panels(QStackedWidget):
    """One panel for each design, made when it is first seen."""

    def __init__(self, panel: registry.Panel) -> None:
        super().__init__()
        self._panel = panel
        self.addWidget(QWidget())
        self._widgets: dict[DesignPage, QWidget] = {}

    def present(self, page: DesignPage | None) -> QWidget | None:
        """Show a design's panel, or hide the present one so that it does no work."""
        if page is not None and page not in self._widgets:
            with in_steps(page.document.fabric):
                make = derive(page.document.fabric, self._panel.load)
                widget = self._widgets[page] = make(page.document)
                give_way()
                self.addWidget(widget)
                give_way()
            if isinstance(widget, PalettePanel):
                widget.chosen.connect(page.add_to_canvas)
        self.setCurrentIndex(self.indexOf(self._widgets[page]) if page else 0)
        return self._widgets[page] if page else None

    def forget(self, page: DesignPage) -> None:
        if (widget := self._widgets.pop(page, None)) is not None:
            self.setCurrentIndex(0)
            self.removeWidget(widget)
            for doomed in (*widget.findChildren(EditorGrid)[::-1], widget):
                delete_in_turn(doomed)

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 80)


class Workspace(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.pages = QStackedWidget()
        self.setCentralWidget(self.pages)
        options = QMainWindow.DockOption
        self.setDockOptions(
            options.AllowTabbedDocks | options.AllowNestedDocks | options.GroupedDragging
        )
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setCorner(Qt.Corner.BottomLeftCorner, _AREAS["left"])
        self.setCorner(Qt.Corner.BottomRightCorner, _AREAS["right"])
        self._page: DesignPage | None = None
        self._is_arranged = False
        self._state_with_docks: QByteArray | None = None
        """Where the docks go back to, while all are hidden."""
        self._tidying = single_shot(self, 0, self._tidy)
        self._panels = {panel.id: _Panels(panel) for panel in registry.PANELS}
        self.docks = {panel.id: self._dock(panel) for panel in registry.PANELS}
        self._place_docks()
        self._wanting_height = self._placed["bottom"][1:]

    def _dock(self, panel: registry.Panel) -> QDockWidget:
        dock = QDockWidget(panel.title, self)
        dock.setObjectName(panel.id)
        dock.setWidget(self._panels[panel.id])
        for signal in (dock.visibilityChanged, dock.dockLocationChanged, dock.topLevelChanged):
            signal.connect(self._tidy_soon)
        return dock

    def _tidy_soon(self) -> None:
        self._tidying.start()

    def _place_docks(self) -> None:
        """Stack the first two on the right, so that results stay in sight; tab all others."""
        placed: dict[str, list[QDockWidget]] = {area: [] for area in _AREAS}
        for panel in registry.PANELS:
            dock, earlier = self.docks[panel.id], placed[panel.area]
            if len(earlier) > (panel.area == "right"):
                self.tabifyDockWidget(earlier[-1], dock)
            else:
                self.addDockWidget(_AREAS[panel.area], dock)
            dock.show()
            earlier.append(dock)
        self._placed = placed
        self._first_state = self.saveState()

    def _size_docks(self) -> None:
        for area, docks in self._placed.items():
            docks[0].raise_()
            if area in _WIDTHS_PX:
                self.resizeDocks(docks[:1], [_WIDTHS_PX[area]], Qt.Orientation.Horizontal)
        self._wanting_height = self._placed["bottom"][1:]
        height = self.window().height() - 90
        shares = (_BOTTOM_SHARE, _FIRST_RIGHT_SHARE, 1 - _FIRST_RIGHT_SHARE)
        docks = [self._placed["bottom"][0], *self._placed["right"][:2]]
        self.resizeDocks(docks, [round(height * s) for s in shares], Qt.Orientation.Vertical)

    def toggle_docks(self) -> None:
        """Give the whole window to the view in front, or bring the docks back as they were."""
        state, self._state_with_docks = self._state_with_docks, None
        if state is None:
            self._state_with_docks = self.saveState()
            for dock in self.docks.values():
                dock.hide()
        else:
            self.restoreState(state)
            self._hide_stray_tabs()

    def reset_layout(self) -> None:
        self._state_with_docks = None
        self.restoreState(self._first_state)
        self._size_docks()
        self._hide_stray_tabs()

    def remember_layout(self) -> None:
        if self._is_arranged:
            settings().setValue("docks", self._state_with_docks or self.saveState())

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_arranged:
            self._is_arranged = True
            state = settings().value("docks")
            if not (isinstance(state, QByteArray) and self.restoreState(state)):
                self._size_docks()
            self._hide_stray_tabs()
        self._tidy_soon()

    def _hide_stray_tabs(self) -> None:
        """Qt leaves old tab bars on show when docks are arranged, but moves only live ones."""
        bars = self.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
        for bar in bars:
            bar.move(_FAR_AWAY)
        if (layout := self.layout()) is not None:
            layout.invalidate()
            layout.activate()
        for bar in bars:
            if bar.pos() == _FAR_AWAY:
                bar.hide()

    def _tidy(self) -> None:
        """Fill the docks that are in sight, and drop the title of any that has a tab."""
        for panel_id, dock in self.docks.items():
            has_tab = any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            blank = dock.titleBarWidget()
            if has_tab and blank is None:
                dock.setTitleBarWidget(QWidget())
            elif blank is not None and not has_tab:
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                blank.deleteLater()
            # Qt keeps a dock behind another's tab "visible", but out of sight.
            in_sight = dock.isVisible() and (dock.isFloating() or dock.geometry().right() >= 0)
            self._panels[panel_id].present(self._page if in_sight else None)
            if in_sight and dock in self._wanting_height:
                self._wanting_height.remove(dock)
                height = max(dock.height(), round(self.height() * _TALL_BOTTOM_SHARE))
                self.resizeDocks([dock], [height], Qt.Orientation.Vertical)

    def follow(self, page: DesignPage | None) -> None:
        self._page = page
        self._tidy_soon()

    def forget(self, page: DesignPage) -> None:
        for panels in self._panels.values():
            panels.forget(page)

    def show_panel(self, panel_id: str) -> QWidget | None:
        if self._state_with_docks is not None:
            self.toggle_docks()
        self.docks[panel_id].show()
        self.docks[panel_id].raise_()
        widget = self._panels[panel_id].present(self._page)
        if widget is not None:
            widget.setFocus()
        return widget
