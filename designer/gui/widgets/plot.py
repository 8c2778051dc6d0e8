"""Plots in the window's colours, and a collective's time and bus bandwidth by size."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from designer.graph.arrays import Floats
from designer.gui.theme import current_theme, themes
from designer.gui.widgets.building import row
from designer.gui.work.background import give_way
from designer.gui.work.collective_jobs import Curves
from designer.model.units import size_text, time_text

_RANGE_ALPHA = 50
_MAX_TICKS = 4
_MIN_US = 1e-3


class ThemedPlot(pg.PlotWidget):  # type: ignore[misc]
    """Its axes follow the theme. pyqtgraph reads labels and legends as HTML: escape users' text."""

    picked = Signal(int)
    """The `data` of the point that was clicked."""

    def __init__(self) -> None:
        give_way()
        super().__init__(enableMenu=False)
        give_way()
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.showGrid(x=True, y=True, alpha=0.35)
        self.setMinimumSize(120, 80)
        self._take_colours()
        themes().changed.connect(self._take_colours)
        themes().changed.connect(self.redraw)

    def redraw(self) -> None:
        """Draw the data again, in the theme's colours."""

    def add_points(self, spots: list[dict[str, Any]], tip: Callable[..., str]) -> None:
        self.points = pg.ScatterPlotItem(spots, pen=None, hoverable=True, tip=tip)
        self.points.sigClicked.connect(self._pick)
        self.addItem(self.points)

    def tick_sizes(self, x: Floats) -> None:
        """Label a horizontal axis that is log2 of a size in bytes."""
        first, last = int(x.min()), int(x.max())
        step = next((n for n in (1, 2, 5) if last - first <= n * _MAX_TICKS), 10)
        powers = range(first - first % step, last + 1, step)
        self.getAxis("bottom").setTicks([[(power, size_text(2**power)) for power in powers]])

    def tick_times(self, times_us: Floats) -> None:
        """Label a vertical axis that is log10 of a time in µs."""
        # Decades alone would leave a run of a few sizes with one label, or none.
        is_narrow = np.nanmax(times_us) < 100 * np.nanmin(times_us)
        ticks_us = np.outer(10.0 ** np.arange(-2, 10), (1, 2, 5) if is_narrow else (1,)).ravel()
        self.getAxis("left").setTicks([[(np.log10(us), time_text(us)) for us in ticks_us]])

    def _pick(self, item: Any, spots: Sequence[Any], *event: Any) -> None:
        self.picked.emit(spots[0].data())

    def _take_colours(self) -> None:
        theme = current_theme()
        self.setBackground(theme.surface)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.enableAutoSIPrefix(False)


class _SizePlot(ThemedPlot):
    """The horizontal axis is log2 of the size."""

    size_clicked = Signal(object)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.title = title
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.projected, self.bound, self._low, self._high = (
            pg.PlotCurveItem(antialias=True) for _ in range(4)
        )
        self._range = pg.FillBetweenItem(self._low, self._high)
        self.measured = pg.ScatterPlotItem(size=6, pen=None)
        self.marker = pg.InfiniteLine()
        for item in (self._range, self.bound, self.projected, self.measured, self.marker):
            self.addItem(item)
        self.marker.hide()
        self.scene().sigMouseClicked.connect(self._pick_size)

    def _pick_size(self, click: Any) -> None:
        self.size_clicked.emit(2 ** round(self.getViewBox().mapSceneToView(click.scenePos()).x()))

    def draw(self, x: Floats, lines: Floats) -> None:
        projected, bound, low, high, measured = lines
        theme = current_theme()
        self.tick_sizes(x)
        band = QColor(theme.series[0])
        band.setAlpha(_RANGE_ALPHA)
        self.projected.setData(x, projected, pen=pg.mkPen(theme.series[0], width=2))
        self.bound.setData(x, bound, pen=pg.mkPen(theme.muted, style=Qt.PenStyle.DashLine))
        self._low.setData(x, low)
        self._high.setData(x, high)
        self._range.setBrush(band)
        is_known = np.isfinite(measured)
        self.measured.setData(x[is_known], measured[is_known], brush=theme.series[1])
        self.marker.setPen(pg.mkPen(theme.faint))
        self.setLabel("left", self.title, color=theme.muted)
        give_way()


class CollectivePlots(QWidget):
    size_clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.time, self.bandwidth = _SizePlot("Time"), _SizePlot("Bus GB/s")
        self.setLayout(row(self.time, self.bandwidth))
        for plot in (self.time, self.bandwidth):
            plot.size_clicked.connect(self.size_clicked)
            plot.hide()

    def show_curves(self, curves: Curves | None) -> None:
        if curves is not None:
            self._draw(curves)
        for plot in (self.time, self.bandwidth):
            plot.setVisible(curves is not None)

    def _draw(self, curves: Curves) -> None:
        sizes = curves.sizes_bytes
        lines = (curves.time_us, curves.bound_us, curves.low_us, curves.high_us, curves.measured_us)
        times_us = np.maximum(lines, _MIN_US)
        self.time.tick_times(times_us)
        self.time.draw(np.log2(sizes), np.log10(times_us))
        self.bandwidth.draw(np.log2(sizes), curves.bus_factor * sizes / times_us / 1000)

    def mark(self, size_bytes: int) -> None:
        for plot in (self.time, self.bandwidth):
            plot.marker.setValue(np.log2(size_bytes))
            plot.marker.show()
