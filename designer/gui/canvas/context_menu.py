"""The menu of the right button and the Menu key: what applies to the selection."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from designer.gui.canvas.commands.table import ALIGNING
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.widgets.commands import Actions, Menu
from designer.gui.widgets.labels import without_mnemonics

_ON_NOTHING = (
    ("add", "note", "frame", "insert"),
    ("paste", "select_all", "find"),
    ("arrange", "fit", "leave"),
)
_ON_BOXES = (
    ("enter", "rename", "wire", "swap_part", "swap_link", "count"),
    ("make_block", "dissolve", "save_block", "frame"),
    ("cut", "copy", "duplicate", "array", "select_alike"),
    ("fail", "restore", "delete"),
)
_ON_LINKS = (
    ("link_count", "more", "fewer", "swap_link"),
    ("select_alike",),
    ("fail", "fail_cable", "fail_lane", "restore", "restore_lanes", "delete"),
)
_ON_ANNOTATIONS = (("rename",), ("cut", "copy", "duplicate"), ("delete",))
_MAX_FIXES = 3


def context_menu(viewport: SchematicViewport, actions: Actions) -> QMenu:
    picked, menu = viewport.model.picked, QMenu(viewport)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    _add_fixes(menu, viewport)
    others = _ON_LINKS if picked.wires else _ON_ANNOTATIONS if picked else _ON_NOTHING
    for keys in _ON_BOXES if picked.boxes else others:
        menu.addSeparator()
        menu.addActions([actions[key] for key in keys if actions[key].isEnabled()])
    if actions["align_left"].isEnabled():
        actions.fill(menu, (None, Menu("Arrange", ALIGNING)))
    return menu


def _add_fixes(menu: QMenu, viewport: SchematicViewport) -> None:
    """Offer the mechanical fixes of the findings on the selection."""
    picked, badges = viewport.model.picked, viewport.model.painting.badges
    findings = [finding for box in picked.boxes for finding in badges.boxes.get(box, [])]
    findings += [finding for wire in picked.wires for finding in badges.wires.get(wire, [])]
    fixes = {finding.edit.label: finding.edit for finding in findings if finding.edit}
    for label, edit in list(fixes.items())[:_MAX_FIXES]:
        menu.addAction(f"Fix: {without_mnemonics(label)}", partial(viewport.document.apply, edit))
