"""Every command of the canvas: its menu, its text, its shortcut, and when it applies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from designer.drawing.arranging.aligning import ALIGNMENTS
from designer.gui.canvas.commands import (
    adding,
    arranging,
    blocks,
    changing,
    clipboard,
    exporting,
    navigating,
)
from designer.gui.canvas.scene_model import SceneModel

if TYPE_CHECKING:
    from designer.gui.canvas.canvas import Canvas

_ZOOM_STEP = 1.25


@dataclass(frozen=True)
class Command:
    key: str
    text: str
    run: Callable[["Canvas"], object]
    applies: Callable[[SceneModel], object] = lambda model: True
    shortcuts: tuple[str, ...] = ()


def _boxes(model: SceneModel) -> int:
    return len(model.picked.boxes)


def _links(model: SceneModel) -> bool:
    return bool(model.picked.wires)


def _working_links(model: SceneModel) -> bool:
    return not _boxes(model) and changing.has_failed(model, failed=False)


def _movables(model: SceneModel) -> int:
    return _boxes(model) + len(model.picked.notes) + len(model.picked.frames)


def _any(model: SceneModel) -> bool:
    return bool(model.picked)


def _has_boxes(model: SceneModel) -> bool:
    return model.level.size > 0


def _one_block(model: SceneModel) -> bool:
    return _boxes(model) == 1 and bool(blocks.picked_blocks(model))


def _nameable(model: SceneModel) -> bool:
    return _movables(model) == 1 or blocks.is_one_component(model)


def _rename(canvas: "Canvas") -> None:
    (changing.rename_box if _boxes(canvas.model) else arranging.edit_annotation)(canvas)


def _paste(canvas: "Canvas") -> None:
    if text := clipboard.paste(canvas, canvas.pointer.scene_point):
        canvas.foreign_text_pasted.emit(text)


def _zoom_to_selection(canvas: "Canvas") -> None:
    canvas.bring_into_view(canvas.model.picked_bounds, least_zoom=1.5)


_CLIPBOARD = (
    Command("cut", "Cut", clipboard.cut, _movables, ("Ctrl+X",)),
    Command("copy", "Copy", clipboard.copy, _movables, ("Ctrl+C",)),
    Command("paste", "Paste", _paste, shortcuts=("Ctrl+V",)),
    Command("duplicate", "Duplicate", clipboard.duplicate, _movables, ("Ctrl+D",)),
    Command("array", "Array of Copies…", clipboard.array, _movables, ("Ctrl+Shift+D",)),
    Command("delete", "Delete", changing.delete_selection, _any, ("Del", "Backspace")),
    Command("rename", "Rename", _rename, _nameable, ("F2",)),
)
_SELECTING = (
    Command("select_all", "Select All", navigating.select_all, shortcuts=("Ctrl+A",)),
    Command("select_alike", "Select Alike", navigating.select_alike, _any, ("Ctrl+Shift+A",)),
    *(
        Command(
            f"{word.lower()}_link",
            f"Select {word} Link",
            partial(navigating.step_through_links, step=step),
            lambda model: _boxes(model) or _links(model),
            (keys,),
        )
        for word, step, keys in (("Next", 1, "]"), ("Previous", -1, "["))
    ),
    Command("find", "Find by Name…", navigating.find, _has_boxes, ("Ctrl+F",)),
)
_ADDING = (
    Command(
        "add",
        "Add Part…",
        lambda c: adding.quick_add(c, at=c.pointer.menu_point),
        shortcuts=("Ins",),
    ),
    Command(
        "note",
        "Add Note",
        lambda c: arranging.add_note(c, c.pointer.spot),
        shortcuts=("Ctrl+Shift+M",),
    ),
    Command(
        "frame",
        "Add Frame",
        lambda c: arranging.add_frame(c, c.pointer.spot),
        shortcuts=("Ctrl+Shift+F",),
    ),
)
_WIRING = (
    Command("wire", "Wire…", changing.wire, _has_boxes, ("Ctrl+L",)),
    Command("more", "One More Link", partial(changing.change_link_count, by=1), _links, ("+", "=")),
    Command("fewer", "One Link Fewer", partial(changing.change_link_count, by=-1), _links, ("-",)),
    Command("link_count", "Set Link Count…", changing.ask_link_count, _links),
    Command("swap_link", "Swap Link Type…", changing.swap_links, _links),
    Command("swap_part", "Swap Part…", changing.swap_parts, changing.picked_parts, ("Ctrl+R",)),
)
_FAILING = (
    *(
        Command(
            text.lower(),
            text,
            partial(changing.fail, failed=failed),
            partial(changing.has_failed, failed=not failed),
        )
        for text, failed in (("Fail", True), ("Restore", False))
    ),
    *(
        Command(f"fail_{noun}", f"Fail One {noun.capitalize()}", run, _working_links)
        for noun, run in (
            ("cable", partial(changing.fail_one, lane=False)),
            ("lane", partial(changing.fail_one, lane=True)),
        )
    ),
    Command(
        "restore_lanes",
        "Restore Lanes",
        changing.restore_lanes,
        lambda model: _links(model) and len(changing.narrowed_links(model)),
    ),
)
_BLOCKS = (
    Command("make_block", "Make Block…", blocks.ask_block_name, _boxes, ("Ctrl+G",)),
    Command("count", "Set Count…", blocks.ask_count, blocks.is_one_component, ("*",)),
    Command(
        "dissolve",
        "Dissolve Block",
        blocks.dissolve_blocks,
        blocks.picked_blocks,
        ("Ctrl+Shift+G",),
    ),
    Command("save_block", "Save Block as a Design…", blocks.save_block, blocks.block_to_save),
    Command("insert", "Add a Design as a Block…", blocks.insert_design),
)
_LEVELS = (
    Command("enter", "Enter Block", navigating.enter, _one_block, ("Return", "Enter")),
    Command(
        "leave", "Leave Block", navigating.leave, lambda s: s.document.view.instance, ("Alt+Up",)
    ),
)
_ZOOMING = (
    Command("zoom_in", "Zoom In", lambda c: c.zoom_by(_ZOOM_STEP), shortcuts=("Ctrl++", "Ctrl+=")),
    Command("zoom_out", "Zoom Out", lambda c: c.zoom_by(1 / _ZOOM_STEP), shortcuts=("Ctrl+-",)),
    Command(
        "actual_size", "Actual Size", lambda c: c.zoom_by(1 / c.camera.zoom), shortcuts=("Ctrl+1",)
    ),
    Command("fit", "Fit to View", lambda c: c.fit(), shortcuts=("Ctrl+0", "Home")),
    Command("zoom_to_selection", "Zoom to Selection", _zoom_to_selection, _movables),
)
_ALIGNING = (
    *(
        Command(
            f"align_{edge}",
            f"Align {edge.capitalize()}",
            partial(arranging.align, edge=edge),
            lambda model: _movables(model) > 1,
        )
        for edge in ALIGNMENTS
    ),
    *(
        Command(
            f"distribute_{way.lower()}",
            f"Distribute {way}",
            partial(arranging.distribute, axis=axis),
            lambda model: _movables(model) > 2,
        )
        for axis, way in enumerate(("Across", "Down"))
    ),
    Command("snap", "Snap to Grid", arranging.snap_to_grid, _boxes),
    Command(
        "arrange_selection", "Lay Out Selection", arranging.tidy_selection, lambda s: _boxes(s) > 1
    ),
)
_LAYING_OUT = (
    Command("arrange", "Tidy: Lay Out Afresh", arranging.tidy, _has_boxes, ("Ctrl+Shift+L",)),
)
_EXPORTING = tuple(
    Command(
        kind,
        f"Export Canvas as {kind.upper()}…",
        partial(exporting.ask_to_export, suffix=f".{kind}"),
    )
    for kind in ("svg", "png")
)

# Each group's menu, and its commands.
GROUPS: dict[str, tuple[str, tuple[Command, ...]]] = {
    "clipboard": ("Edit", _CLIPBOARD),
    "selecting": ("Edit", _SELECTING),
    "failing": ("Edit", _FAILING),
    "adding": ("Design", _ADDING),
    "wiring": ("Design", _WIRING),
    "blocks": ("Design", _BLOCKS),
    "levels": ("View", _LEVELS),
    "zooming": ("View", _ZOOMING),
    "aligning": ("Arrange", _ALIGNING),
    "laying out": ("Arrange", _LAYING_OUT),
    "exporting": ("File", _EXPORTING),
}
