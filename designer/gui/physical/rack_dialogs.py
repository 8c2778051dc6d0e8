"""The dialogs that move a box to any rack, and that set a rack's limits."""

from typing import Any

from PySide6.QtWidgets import QWidget

from designer.fabric.netlist import NONE
from designer.gui.document import Document
from designer.gui.forms.record_form import RecordDialog
from designer.model.edits import Edit, KeyPath, Put, value_at
from designer.model.errors import InputError, suggest
from designer.model.placement import Mount, RackLimits
from designer.solver.placement.changes import move_box


def ask_for_mount(parent: QWidget, document: Document, box: int) -> None:
    """Move a box to any rack, which a drag cannot do for one on another page."""
    fabric, floor = document.fabric, document.fabric.floor
    racks = {fabric.rack_id(n): n for n in range(floor.size) if floor.frame[n] == NONE}

    def commit(_: str, mount: Any) -> None:
        if mount.rack not in racks:
            name = mount.rack or ""
            raise InputError(f'no rack is named "{name}".', suggest(name, racks))
        document.apply_or_raise(move_box(fabric, box, racks[mount.rack], mount.unit))

    now = Mount(rack=fabric.rack_id(int(floor.box_rack[box])), unit=float(floor.box_unit[box]))
    title = f"Move {fabric.box_id(box)}"
    RecordDialog(parent, title, [Mount], now, commit, lambda _: list(racks)).open()


def ask_for_limits(parent: QWidget, document: Document, rack: int) -> None:
    """Edit the limits of a rack's group, or the site's for a rack that is in none."""
    floor = document.fabric.floor
    group = int(floor.group[rack])
    path: KeyPath = ("site", "rack") if group == NONE else ("placement", "racks", group, "limits")
    title = f"Limits of Every {'Rack' if group == NONE else floor.groups[group].id}"

    def commit(_: str, limits: Any) -> None:
        document.apply_or_raise(Edit("Set the rack limits", (Put(path, limits),)))

    now = value_at(document.design, path)
    RecordDialog(parent, title, [RackLimits], now, commit, lambda _: ()).open()
