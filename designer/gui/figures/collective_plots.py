"""Time and bus bandwidth by size, with the floor, the range and any measured run."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from designer.fabric.arrays import Floats
from designer.gui.theme import current_theme
from designer.gui.widgets.building import row
from designer.gui.widgets.plot import ThemedPlot
from designer.gui.work.collective_jobs import Curves
from designer.model.units import size_text, time_text

_RANGE_ALPHA = 50


class _SizePlot(ThemedPlot):
    """The horizontal axis is log2 of the size."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.title = title
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.getAxis("bottom").setTicks(
            [
                [(n, size_text(2**n)) for n in (10, 20, 30)],
                [(n, size_text(2**n)) for n in (5, 15, 25)],
            ]
        )
        self.getAxis("bottom").setStyle(maxTextLevel=0)
        self.projected, self.floor, self._low, self._high = (
            pg.PlotCurveItem(antialias=True) for _ in range(4)
        )
        self._range = pg.FillBetweenItem(self._low, self._high)
        self.measured = pg.ScatterPlotItem(size=6, pen=None)
        self.marker = pg.InfiniteLine()
        for item in (self._range, self.floor, self.projected, self.measured, self.marker):
            self.addItem(item)

    def draw(self, x: Floats, projected: Floats, floor: Floats, low: Floats, high: Floats) -> None:
        theme = current_theme()
        band = QColor(theme.series[0])
        band.setAlpha(_RANGE_ALPHA)
        self.projected.setData(x, projected, pen=pg.mkPen(theme.series[0], width=2))
        self.floor.setData(x, floor, pen=pg.mkPen(theme.muted, style=Qt.PenStyle.DashLine))
        self._low.setData(x, low)
        self._high.setData(x, high)
        self._range.setBrush(band)
        self.measured.setBrush(theme.series[1])
        self.marker.setPen(pg.mkPen(theme.faint))
        self.setLabel("left", self.title, color=theme.muted)


class CollectivePlots(QWidget):
    size_clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.time, self.bandwidth = _SizePlot("Time"), _SizePlot("Bus GB/s")
        self.time.getAxis("left").setTicks([[(n, time_text(10.0**n)) for n in range(-2, 10)]])
        self.setLayout(row(self.time, self.bandwidth))
        for plot in (self.time, self.bandwidth):
            plot.scene().sigMouseClicked.connect(self._pick_size)

    def _pick_size(self, click: pg.GraphicsScene) -> None:
        plot = self.time if self.sender() is self.time.scene() else self.bandwidth
        power = plot.getViewBox().mapSceneToView(click.scenePos()).x()
        self.size_clicked.emit(2 ** round(power))

    def show_curves(self, curves: Curves, measured: tuple[Floats, Floats] | None) -> None:
        """`measured` holds sizes and times."""

        def bus_GBps(sizes_bytes: Floats, us: Floats) -> Floats:
            return curves.bus_factor * sizes_bytes / us / 1000

        sizes = curves.sizes_bytes
        times = [
            np.maximum(us, 1e-3)
            for us in (curves.time_us, curves.bound_us, curves.low_us, curves.high_us)
        ]
        self.time.draw(np.log2(sizes), *np.log10(times))
        self.bandwidth.draw(np.log2(sizes), *(bus_GBps(sizes, us) for us in times))
        run_sizes, run_us = measured or (np.empty(0), np.empty(0))
        drawable = (run_sizes > 0) & (run_us > 0)
        run_sizes, run_us = run_sizes[drawable], run_us[drawable]
        self.time.measured.setData(np.log2(run_sizes), np.log10(run_us))
        self.bandwidth.measured.setData(np.log2(run_sizes), bus_GBps(run_sizes, run_us))
        for plot in (self.time, self.bandwidth):
            plot.marker.setValue(np.log2(curves.chosen.size_bytes))
