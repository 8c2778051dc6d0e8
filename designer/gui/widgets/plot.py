"""A pyqtgraph plot in the window's colours."""

import pyqtgraph as pg
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from designer.gui.theme import current_theme, themes


class ThemedPlot(pg.PlotWidget):  # type: ignore[misc]
    """Its axes follow the theme. pyqtgraph reads labels and legends as HTML: escape users' text."""

    def __init__(self, parent: QWidget | None = None, **options: object) -> None:
        super().__init__(parent, enableMenu=False, **options)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.showGrid(x=True, y=True, alpha=0.35)
        self.setMinimumSize(120, 80)
        self._take_colours()
        themes().changed.connect(self._take_colours)

    def _take_colours(self) -> None:
        theme = current_theme()
        self.setBackground(theme.surface)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.enableAutoSIPrefix(False)
