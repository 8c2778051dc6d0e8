"""The physical view: the floor, rack elevations and boards, edited by dragging."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabBar, QWidget

from designer.drawing.physical.board import BoardScene, board_instances
from designer.drawing.physical.elevation import RackScene, rack_pages
from designer.drawing.physical.floor import FloorScene
from designer.drawing.physical.scene import COLOURINGS, Landing, Look, PhysicalScene
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.gui.document import DesignContext, Document
from designer.gui.forms.record_form import RecordDialog
from designer.gui.physical.commands import APPLY_PRICES, SHEETS
from designer.gui.physical.viewport import PhysicalViewport
from designer.gui.theme import current_theme, themes
from designer.gui.widgets.building import Chooser, button, column, row, single_shot
from designer.gui.widgets.commands import Actions, Command, Menu
from designer.gui.widgets.labels import ElidedLabel
from designer.gui.widgets.progress import TaskProgress
from designer.gui.widgets.viewport import ZOOMING
from designer.gui.work.background import derive, is_large
from designer.gui.work.process import on_fabric
from designer.gui.work.tasks import Task
from designer.model.design import scope_path
from designer.model.edits import Drop, Edit, KeyPath, Put, value_at
from designer.model.errors import InputError, suggest
from designer.model.placement import Enclosure, Mount, RackLimits
from designer.solver.placement.board import place_board
from designer.solver.placement.changes import add_rack, follow_placement, move_box
from designer.solver.placement.racks import place_racks

FLOOR, RACKS, BOARD = range(3)
_HINTS = (
    "Drag a rack to move it; double-click it to see inside, or right-click it for its limits.",
    "Drag a box to another unit or rack; double-click for its board, or right-click for more.",
    "Drag a part to move it, on every board of this kind. Arrow keys nudge, and N picks the next.",
)
_NO_RACKS = "Without racks, cables have default lengths."
_EMPTY_FLOOR = "Nothing is in racks yet. Choose Place Automatically."
_NOTHING_TO_RACK = (
    "This design has no boxes to rack. Grow a server into a cluster, or start a scale-up domain "
    "from the Scale-up rack template."
)
_EMPTY_BOARD = "There are no parts on a board. Add some in the schematic."


def _ask_for_mount(view: "PhysicalView") -> None:
    """Move a box to any rack, which a drag cannot do for one on another page."""
    if (box := view.chosen_box) is None:
        return
    document = view.document
    fabric, floor = document.fabric, document.fabric.floor
    racks = {fabric.rack_id(n): n for n in range(floor.size) if floor.frame[n] == NONE}

    def commit(_: str, mount: Any) -> None:
        if mount.rack not in racks:
            name = mount.rack or ""
            raise InputError(f'no rack is named "{name}".', suggest(name, racks))
        document.apply_or_raise(partial(move_box, fabric, box, racks[mount.rack], mount.unit))

    now = Mount(rack=fabric.rack_id(int(floor.box_rack[box])), unit=float(floor.box_unit[box]))
    title = f"Move {fabric.box_id(box)}"
    RecordDialog(view, title, [Mount], now, commit, lambda _: list(racks)).open()


def _ask_for_limits(view: "PhysicalView") -> None:
    """Edit the limits of a rack's group, or the site's for a rack that is in none."""
    if (rack := view.chosen_rack) is None:
        return
    document, floor = view.document, view.document.fabric.floor
    group = int(floor.group[rack])
    path: KeyPath = ("site", "rack") if group == NONE else ("placement", "racks", group, "limits")
    title = f"Limits of Every {'Rack' if group == NONE else floor.groups[group].id}"

    def commit(_: str, limits: Any) -> None:
        document.apply_or_raise(Edit("Set the rack limits", (Put(path, limits),)))

    now = value_at(document.design, path)
    RecordDialog(view, title, [RackLimits], now, commit, lambda _: ()).open()


def _ask_for_cooling(view: "PhysicalView") -> None:
    """Edit the enclosure of the board on show, which has its decks and loops."""
    if not isinstance(scene := view.viewport.scene, BoardScene):
        return
    document, path = view.document, (*scope_path(scene.scope), "enclosure")

    def commit(_: str, enclosure: Any) -> None:
        document.apply_or_raise(Edit("Set the cooling", (Put(path, enclosure),)))

    now = document.design.block(scene.scope).enclosure
    RecordDialog(view, "Decks, Loops and Fans", [Enclosure], now, commit, lambda _: ()).open()


def _subjects(fabric: Fabric, level: int) -> list[tuple[str, int]]:
    """Return the title and the number of each page of racks, or of each board."""
    if level == BOARD:
        return [(fabric.instance_id(n) or "The design", n) for n in board_instances(fabric)]
    pages = rack_pages(fabric) if level == RACKS else ()
    firsts = ((fabric.rack_id(page[0]) or "The rack", len(page) > 1) for page in pages)
    return [
        (f"From {first}" if has_more else first, n) for n, (first, has_more) in enumerate(firsts)
    ]


def _scene_of(fabric: Fabric, level: int, subject: int | None, look: Look) -> PhysicalScene:
    if level == BOARD:
        return BoardScene(fabric, subject or 0, look)
    if level == RACKS:
        return RackScene(fabric, [] if subject is None else rack_pages(fabric)[subject], look)
    return FloorScene(fabric, look)


class PhysicalView(QWidget):
    """Follows the document while it is shown."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self._shown: tuple[int, object] | None = None
        self.levels = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for title in ("Floor", "Racks", "Board"):
            self.levels.addTab(title)
        self.subject = Chooser("Racks or board on show")
        self.subject.setMinimumContentsLength(14)
        self.colouring = Chooser("Colour by", ((title, key) for key, title in COLOURINGS.items()))
        self.place_button = button("Place Automatically", self.place, primary=True)
        self.viewport = PhysicalViewport()
        self.hint = ElidedLabel(role="muted")
        self._task = Task(self)
        self._listing = single_shot(self, 0, self._list_subjects)
        self.commands = Actions(self.viewport, self, COMMANDS)
        self.setFocusProxy(self.viewport)
        choices = (self.levels, self.subject, self.colouring)
        tools = self.commands.menu_button(_TOOLS, self)
        bar = row(*choices, None, self.place_button, tools, margin=6)
        hint = row(self.hint, margin=6)
        self.setLayout(column(bar, TaskProgress(self._task), self.viewport, hint, spacing=0))
        self._choose_first_level()
        self._connect()

    def _connect(self) -> None:
        document = self.document
        self.levels.currentChanged.connect(self._list_subjects)
        self.subject.activated.connect(self._draw)
        self.colouring.activated.connect(self._draw)
        self.viewport.picked.connect(self._select)
        self.viewport.opened.connect(self._open)
        self.viewport.landed.connect(self._move)
        self.viewport.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.viewport.customContextMenuRequested.connect(self._show_menu)
        self._task.finished.connect(self._apply_racks)
        document.fabric_changed.connect(self._follow_edit)
        document.results.changed.connect(self._follow_results)
        themes().changed.connect(self._draw)

    @property
    def chosen_box(self) -> int | None:
        """The box that is picked in an elevation, if it can go to another rack."""
        scene, thing = self.viewport.scene, self.viewport.chosen
        if not isinstance(scene, RackScene) or thing is None:
            return None
        box = scene.box_at(thing)
        return box if scene.fabric.enclosures.frame[box] == NONE else None

    @property
    def chosen_rack(self) -> int | None:
        scene, thing = self.viewport.scene, self.viewport.chosen
        return None if scene is None or thing is None else scene.rack_of(thing)

    def _choose_first_level(self) -> None:
        racks = self._rack_count
        self.levels.setCurrentIndex(BOARD if self._is_one_box else RACKS if racks == 1 else FLOOR)

    @property
    def _rack_count(self) -> int:
        fabric = self.document.fabric
        return derive(fabric, lambda: fabric.floor.size)

    @property
    def _is_one_box(self) -> bool:
        fabric = self.document.fabric
        boxes = ~fabric.enclosures.is_loose & (fabric.enclosures.instance != 0)
        return not fabric.floor.size and not boxes.any()

    def showEvent(self, event: QShowEvent) -> None:
        if is_large(self.document.fabric):
            self._listing.start()  # It has to wait, and Qt is halfway through showing it.
        else:
            self._list_subjects()

    def _follow_edit(self) -> None:
        self._task.cancel()  # Its placement would be of an older design.
        self._list_subjects()

    def _follow_results(self) -> None:
        scene, thermal = self.viewport.scene, self.document.results.fresh("thermal")
        if scene is not None and scene.look.thermal is not thermal:
            self._draw()

    def _list_subjects(self) -> None:
        if not self.isVisible():
            return
        fabric, level = self.document.fabric, self.levels.currentIndex()
        kept = self.subject.currentIndex() if self._shown and self._shown[0] == level else 0
        shown_board = self.subject.currentText() if kept and level == BOARD else ""
        subjects = derive(fabric, _subjects, fabric, level)
        self.subject.clear()
        for title, subject in subjects:
            self.subject.addItem(title, subject)
        if not (shown_board and self._offer_board(shown_board)):
            self.subject.setCurrentIndex(max(0, min(kept, self.subject.count() - 1)))
        self.subject.setVisible(self.subject.count() > 1)
        self._draw()

    def _offer_board(self, name: str) -> bool:
        """Choose the board of a block instance, adding it to the list; False if it is none."""
        found = self.document.fabric.netlist.shape.select(name)
        if found is None or found.inner is None:
            return False
        instance = int(found.instances()[0])
        if self.subject.findData(instance) < 0:
            self.subject.addItem(name, instance)
        self.subject.choose(instance)
        return True

    def _draw(self) -> None:
        if not self.isVisible():
            return
        level, subject = self.levels.currentIndex(), self.subject.currentData()
        racks, is_one_box = self._rack_count, self._is_one_box
        shown = level, (subject, 0 if level == BOARD else racks)
        no_racks = _NOTHING_TO_RACK if is_one_box else "" if racks else _EMPTY_FLOOR
        self.viewport.empty_text = _EMPTY_BOARD if level == BOARD else no_racks
        self.place_button.setEnabled(level == BOARD or not is_one_box)
        self.viewport.show_scene(self._scene(level, subject), shown != self._shown)
        self._shown = shown
        self._tell()

    def _scene(self, level: int, subject: int | None) -> PhysicalScene:
        document, fabric = self.document, self.document.fabric
        look = Look(
            current_theme(),
            self.colouring.currentData(),
            document.results.fresh("power"),
            document.results.fresh("thermal"),
        )
        return derive(fabric, _scene_of, fabric, level, subject, look)

    def _tell(self) -> None:
        """Describe what is picked, as it is now, or else say what can be done."""
        scene, thing, level = self.viewport.scene, self.viewport.chosen, self.levels.currentIndex()
        if scene is not None and thing is not None:
            self.hint.setText(derive(scene.fabric, scene.describe, thing).replace("\n", " · "))
        else:
            has_nothing = level != BOARD and not self.document.fabric.floor.size
            self.hint.setText(_NO_RACKS if has_nothing else _HINTS[level])

    def _show_menu(self, point: QPoint) -> None:
        self.commands.popup(_ON_THINGS, self.viewport, point)

    def place(self) -> None:
        """Lay out the board on show, or else rack every box."""
        document, scene = self.document, self.viewport.scene
        if isinstance(scene, BoardScene):
            document.apply(lambda: place_board(document.design, scene.scope))
        else:
            self._task.start(on_fabric, place_racks, document.design)

    def _apply_racks(self, edit: Edit) -> None:
        self.document.apply(edit)
        self.viewport.fit()

    def remove_placement(self) -> None:
        scene = self.viewport.scene
        scope = scene.scope if isinstance(scene, BoardScene) else None
        keys = ("board_mm",) if isinstance(scene, BoardScene) else ("racks", "mounts", "floor_m")
        if self.document.design.block(scope).placement is not None:
            steps = tuple(Drop((*scope_path(scope), "placement", key)) for key in keys)
            self.document.apply(Edit("Remove the placement", steps))

    def _select(self, thing: int | None) -> None:
        scene = self.viewport.scene
        name = scene.id_of(thing) if scene and thing is not None else ""
        exists = name and self.document.fabric.netlist.shape.select(name) is not None
        self.document.view.select([name] if exists else [])
        self._tell()

    def _open(self, thing: int) -> None:
        scene = self.viewport.scene
        if isinstance(scene, FloorScene):
            self.levels.setCurrentIndex(RACKS)
            pages = rack_pages(scene.fabric)
            self.subject.choose(next(n for n, page in enumerate(pages) if np.isin(thing, page)))
        elif isinstance(scene, RackScene):
            found = scene.fabric.netlist.shape.select(scene.id_of(thing))
            if found is not None and found.inner is not None:
                self.levels.setCurrentIndex(BOARD)
                self._offer_board(scene.id_of(thing))
                self.subject.setVisible(self.subject.count() > 1)
        self._draw()

    def _move(self, landing: Landing, merge: str) -> None:
        if landing.edit is None:
            self.document.notices.tell(landing.text)
        else:
            self.document.apply(landing.edit, merge)


def _context(view: PhysicalView) -> DesignContext:
    return DesignContext(view, view.document)


def _viewport(view: PhysicalView) -> PhysicalViewport:
    return view.viewport


_PLACING: tuple[Command[PhysicalView], ...] = (
    Command(
        "add_rack", "Add a Rack", lambda v: v.document.apply(lambda: add_rack(v.document.fabric))
    ),
    Command(
        "choose_media",
        "Choose Media by Length",
        lambda v: v.document.apply(lambda: follow_placement(v.document.fabric)),
    ),
    Command("unplace", "Remove This Placement", PhysicalView.remove_placement),
    Command(
        "cooling",
        "Decks, Loops and Fans…",
        _ask_for_cooling,
        applies=lambda v: isinstance(v.viewport.scene, BoardScene),
    ),
)
_ON_THINGS = (
    Command("move", "Move to Rack…", _ask_for_mount, applies=lambda v: v.chosen_box is not None),
    Command(
        "limits",
        "Rack Limits and Budgets…",
        _ask_for_limits,
        applies=lambda v: v.chosen_rack is not None,
    ),
)
_TOOLS = Menu("Tools", (*_PLACING, None, *(each.on(_context) for each in (*SHEETS, APPLY_PRICES))))
COMMANDS: tuple[Menu[PhysicalView], ...] = (
    Menu("View", [command.on(_viewport) for command in ZOOMING]),
    Menu("Arrange", (Command("place", "Place Automatically", PhysicalView.place), *_PLACING)),
    Menu("Right-click", _ON_THINGS),
    _TOOLS,
)
