"""The keys that are not shortcuts of commands: arrows, Escape, and typing."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from designer.drawing.arranging.aligning import GRID
from designer.graph.arrays import Floats
from designer.gui.canvas import adding
from designer.gui.canvas.commands import arranging, changing, navigating
from designer.gui.canvas.interaction import Modifiers
from designer.gui.canvas.pointer import Pointer
from designer.gui.canvas.scene_model import Picked
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.widgets.viewport import ARROWS


def handle_key(viewport: SchematicViewport, pointer: Pointer, event: QKeyEvent) -> bool:
    """Act on a key press, and say whether it meant anything here."""
    key, text, picked = event.key(), event.text(), viewport.model.picked
    is_typed = text.isalnum() and not event.modifiers() & (
        Modifiers.ControlModifier | Modifiers.AltModifier
    )
    if key == Qt.Key.Key_Escape:
        _escape(viewport, pointer)
    elif viewport.interaction is not None:
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            viewport.interaction.confirm()
    elif key in ARROWS:
        return _arrow(viewport, np.array(ARROWS[key], float), event.modifiers())
    elif is_typed and text.isdigit() and picked.wires and not picked.boxes:
        changing.ask_link_count(viewport, text)
    elif is_typed:
        adding.quick_add(viewport, text)
    else:
        return False
    return True


def _escape(viewport: SchematicViewport, pointer: Pointer) -> None:
    """Undo the innermost thing: a gesture, a highlight, the selection, then the level."""
    document, was_busy = viewport.document, viewport.interaction is not None
    pointer.cancel()
    if was_busy:
        return
    if document.view.highlight is not None:
        document.view.show_places(())
    elif viewport.model.picked:
        viewport.model.pick(Picked())
    else:
        navigating.leave(viewport)


def _arrow(viewport: SchematicViewport, heading: Floats, modifiers: Modifiers) -> bool:
    is_shifted, model = bool(modifiers & Modifiers.ShiftModifier), viewport.model
    if modifiers & Modifiers.ControlModifier:
        navigating.step_selection(viewport, heading, extends=is_shifted)
    elif len(model.picked_bounds):
        arranging.nudge(viewport, heading * GRID * (5 if is_shifted else 1))
    else:
        return False
    return True
