"""The inspector's view of a link's channel: its loss waterfall, and a button for each cure."""

from functools import partial

import numpy as np
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from designer.drawing.shapes import Drawing
from designer.fabric.fabric import Fabric
from designer.graph.arrays import Ints
from designer.gui.document import Document
from designer.gui.theme import current_theme
from designer.gui.widgets.building import Disclosure, button, clear_layout, column, holder, row
from designer.gui.widgets.labels import label, plain_tooltip
from designer.gui.widgets.painter import paint_shapes
from designer.gui.work.background import derive
from designer.model.quantities import decibels
from designer.present.channels import (
    CHANNEL_NOTE,
    channel_title,
    energy_text,
    loss_waterfall,
    segment_table,
)
from designer.solver.channels.losses import ChannelLoss, channels_of

_TEXT_PX = 11.5
_LEAST_WIDTH_PX = 180


class _Waterfall(QWidget):
    """Drawn afresh at each width, so that its text keeps its size."""

    def __init__(self, channel: ChannelLoss) -> None:
        super().__init__()
        self._channel = channel
        self.setFixedHeight(round(self._drawing().height))
        lines = [
            f"{name}: {loss}, by {basis}"
            for name, _, loss, _, basis in segment_table(channel).text_rows
        ]
        self.setAccessibleName("Loss of each segment")
        self.setAccessibleDescription("; ".join(lines))
        self.setToolTip(plain_tooltip("\n".join([channel_title(channel), *lines, CHANNEL_NOTE])))

    def _drawing(self) -> Drawing:
        width = max(self.width(), _LEAST_WIDTH_PX)
        return loss_waterfall(self._channel, current_theme(), width, _TEXT_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_shapes(painter, self._drawing().shapes)


def _worst_channel(fabric: Fabric, links: Ints) -> ChannelLoss | None:
    margins_dB = fabric.runs.classes.margin_dB[fabric.runs.like_of(links)]
    return next(channels_of(fabric, links[[np.argmin(margins_dB)]]), None)


class ChannelView(Disclosure):
    """Shows the channel with the least margin among some links, and opens where that fails."""

    def __init__(self, document: Document) -> None:
        body = column()
        content = holder(body)
        super().__init__("", lambda: content, is_open=True)
        self._document, self._body = document, body
        self.channel: ChannelLoss | None = None
        self.heading.setChecked(False)
        self.hide()

    def show_worst(self, links: Ints) -> None:
        fabric = self._document.fabric
        channel = derive(fabric, _worst_channel, fabric, links)
        if channel == self.channel:
            return
        self.channel = channel
        clear_layout(self._body)
        self.setVisible(channel is not None)
        if channel is None:
            return
        name = "Signal margin" if len(links) == 1 else "Least signal margin"
        self.set_title(f"{name}: {decibels(channel.margin_dB, channel.estimated)}")
        if channel.margin_dB < 0:
            self.heading.setChecked(True)
        self._body.addWidget(_Waterfall(channel))
        if channel.nyquist_GHz:
            self._body.addWidget(label(f"SerDes: {energy_text(channel)}", "muted", wrap=True))
        for cure in channel.cures:
            apply = button("Apply", partial(self._document.apply, cure.edit))
            apply.setAccessibleName(cure.change)
            words = label(str(cure), wrap=True)
            self._body.addWidget(holder(row(words, apply, wide=words)))
