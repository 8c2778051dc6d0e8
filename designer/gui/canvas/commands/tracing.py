"""Following links through the levels in one picture: two GPUs' routes, or those of an overlay."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint

from designer.drawing.level import mark_opened
from designer.drawing.overlays import links_shown_by
from designer.fabric.netlist import NONE
from designer.graph.arrays import Ints
from designer.gui.canvas.commands.opening import fits, open_instances
from designer.gui.canvas.floating.card import Picker, PickerItem
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.state.view_state import Highlight
from designer.gui.widgets.building import matches
from designer.gui.work.background import derive
from designer.gui.work.route_job import find_routes
from designer.model.base import KINDS
from designer.model.units import counted

_MAX_NAMES_SEARCHED = 20_000


def has_ends(viewport: SchematicViewport) -> bool:
    return 1 <= len(_picked_gpus(viewport)) == len(viewport.document.view.selection.components)


def show_routes(viewport: SchematicViewport) -> None:
    """Show the routes between the two selected GPUs; with one, ask for the other."""
    fabric, (source, *others) = viewport.document.fabric, _picked_gpus(viewport)
    if others:
        _show_routes(viewport, source, others[0])
        return

    def choices(query: str) -> Iterator[PickerItem]:
        named = np.intersect1d(fabric.find_components(query.strip()), fabric.gpus)
        for gpu in (named if len(named) else fabric.gpus)[:_MAX_NAMES_SEARCHED].tolist():
            name = fabric.component_id(gpu)
            if gpu != source and (len(named) or matches(query, name)):
                yield PickerItem(name, "gpu", partial(_show_routes, viewport, source, gpu))

    prompt = f"Routes from {fabric.component_id(source)} to…"
    Picker(viewport, QPoint(viewport.width() // 2, 72), prompt, choices)


def has_links(viewport: SchematicViewport) -> bool:
    return bool(len(_overlaid_links(viewport)))


def open_along(viewport: SchematicViewport) -> None:
    _open_to_ends(viewport, _overlaid_links(viewport))
    viewport.fit()


def _picked_gpus(viewport: SchematicViewport) -> list[int]:
    """Return the first working GPU of each selected part or block, if there are at most two."""
    fabric, ids = viewport.document.fabric, viewport.document.view.selection.components
    held = (fabric.find_components(own) for own in (ids if len(ids) <= 2 else ()))
    kind, carries = fabric.components.kind, fabric.components.carries
    working = (rows[(kind[rows] == KINDS.index("gpu")) & carries[rows]] for rows in held)
    return [gpu for rows in working for gpu in rows[:1].tolist()]


def _show_routes(viewport: SchematicViewport, source: int, target: int) -> None:
    viewport.route_search.start_on(viewport.document.fabric, find_routes, source, target)
    if viewport.route_search.is_busy:
        viewport.document.notices.tell("Finding the routes… Escape stops it.")


def point_out_routes(viewport: SchematicViewport, found: tuple[str, Ints]) -> None:
    view, cables, (label, links) = viewport.document.view, viewport.document.fabric.links, found
    viewport.document.notices.tell("")
    view.select()
    _open_to_ends(viewport, links)
    parts = np.union1d(cables.a[links], cables.b[links])
    view.point_out(Highlight(label, parts, links, "On a route"))


def _overlaid_links(viewport: SchematicViewport) -> Ints:
    view = viewport.document.view
    if view.highlight is not None:
        return view.highlight.links
    return links_shown_by(view.overlay, viewport.model.overlaid_result(), view.overlay_tier)


def _open_to_ends(viewport: SchematicViewport, links: Ints) -> None:
    """Open the blocks that hide the ends of some links, a level at a time while there is room."""
    document, fabric = viewport.document, viewport.document.fabric
    ends = derive(fabric, np.union1d, fabric.links.a[links], fabric.links.b[links])
    if (viewport.model.level.box_of_component[ends] == NONE).any():
        document.view.enter("")
    parent = fabric.netlist.instances.parent
    is_wanted, around = np.zeros(len(parent), bool), np.unique(fabric.components.instance[ends])
    while len(around):
        is_wanted[around] = True
        around = np.unique(parent[around[around > 0]])
    layer = np.flatnonzero(mark_opened(fabric, document.view.instance, ()))
    opened = layer[:0]
    while len(layer := np.flatnonzero(is_wanted & np.isin(parent, layer))):
        if not fits(viewport, np.append(opened, layer)):
            document.notices.tell(f"Too much to draw: {counted(len(layer), 'block')} left closed.")
            break
        opened = np.append(opened, layer)
    open_instances(viewport, opened)
