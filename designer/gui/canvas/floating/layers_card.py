"""The card that shows, dims or hides each network, plane and link family."""

from functools import partial
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QToolButton

from designer.drawing.layers import SHOW, Layer, layers_of
from designer.gui.canvas.floating.card import HoverCard
from designer.gui.canvas.viewport import MARGIN_PX, SchematicViewport
from designer.gui.widgets.building import column, holder, link_button, row, scrolling
from designer.gui.widgets.labels import label
from designer.gui.work.background import derive

_STATES = ("Show", "Dim", "Hide")
_TOP_PX = 48


def toggle_layers(viewport: SchematicViewport) -> None:
    if shown := [card for card in viewport.findChildren(LayersCard) if not card.is_dismissed]:
        shown[0].dismiss()
    else:
        LayersCard(viewport)


class LayersCard(HoverCard):
    """It stays while one works on the canvas, until Escape, Close or a change of hardware."""

    def __init__(self, viewport: SchematicViewport) -> None:
        fabric = viewport.document.fabric
        every_layer = derive(fabric, lambda: list(layers_of(fabric)))
        super().__init__(viewport)
        self._view = viewport.document.view
        self.choices: dict[tuple[str, str], QButtonGroup] = {}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 4, 0)
        grid.setSpacing(2)
        for group, layers in groupby(every_layer, lambda layer: layer.group):
            grid.addWidget(label(group, "heading"), grid.rowCount(), 0)
            for layer in layers:
                self._add_row(grid, layer)
        if not self.choices:
            grid.addWidget(label("There are no links yet.", "muted"))
        table = holder(grid)
        area, size = scrolling(table), table.sizeHint()
        room = max(viewport.height() - 3 * _TOP_PX, _TOP_PX)
        area.setFixedSize(size.width() + 16 * (size.height() > room), min(size.height(), room))
        buttons = row(
            link_button("Show all", self._show_all), None, link_button("Close", self.dismiss)
        )
        self.setLayout(column(area, buttons, margin=10))
        self.setAccessibleName("Layers")
        viewport.document.fabric_changed.connect(self.dismiss)
        self.show_at(MARGIN_PX, _TOP_PX)
        (self.findChild(QToolButton) or self).setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()

    def _add_row(self, grid: QGridLayout, layer: Layer) -> None:
        line, group = grid.rowCount(), QButtonGroup(self)
        title = layer.title or layer.name
        grid.addWidget(label(title[:40]), line, 0)
        for state, word in enumerate(_STATES):
            choice = QToolButton()
            choice.setText(word)
            choice.setCheckable(True)
            choice.setAccessibleName(f"{word} {title}")
            choice.setChecked(state == self._view.layers.get(layer.key, SHOW))
            group.addButton(choice, state)
            grid.addWidget(choice, line, state + 1, Qt.AlignmentFlag.AlignCenter)
        group.idClicked.connect(partial(self._choose, layer.key))
        self.choices[layer.key] = group

    def _choose(self, key: tuple[str, str], state: int) -> None:
        self._view.set_layers(self._view.layers | {key: state})

    def _show_all(self) -> None:
        for group in self.choices.values():
            group.button(SHOW).setChecked(True)
        self._view.set_layers({})
