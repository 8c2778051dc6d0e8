"""Wiring two sets at once, with a preview that follows the wiring bar and the pointer."""

from collections.abc import Iterator

import numpy as np

from designer.drawing.arranging.placing import MAX_BOXES_PINNED
from designer.drawing.shapes import Bounds, Shape, Strokes
from designer.drawing.wires.curves import box_to_box
from designer.editing.wiring_many import WiringPlan, wire_many
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats
from designer.gui.canvas import marks
from designer.gui.canvas.describing import as_sentence, describe_error
from designer.gui.canvas.floating.wiring_bar import WiringBar
from designer.gui.canvas.interaction import Interaction, Modifiers
from designer.gui.canvas.interactions.selecting import band_marks, bounds_between
from designer.gui.canvas.picking import items_in
from designer.gui.canvas.sides import chosen_plan, offered_sides, side_of, usual_plan
from designer.gui.canvas.viewport import SchematicViewport
from designer.gui.work.background import derive
from designer.model.errors import InputError

_MAX_PREVIEWED = 4000


class WireMany(Interaction):
    """Lasts until Enter or Escape. Meanwhile a click or a rubber band chooses the second set."""

    changes_scenery = True

    def __init__(
        self, viewport: SchematicViewport, sources: tuple[int, ...], targets: tuple[int, ...]
    ) -> None:
        self._viewport = viewport
        self._model = viewport.model
        self._band: tuple[Floats, Floats] | None = None
        self.plan: WiringPlan | None = None
        level = self._model.level
        self.bar = WiringBar(viewport, offered_sides(level))
        self.bar.show_sides(side_of(level, sources), side_of(level, targets))
        self.bar.changed.connect(self._replan)
        self.bar.accepted.connect(self.confirm)
        self.bar.cancelled.connect(lambda: viewport.begin(None))
        self._replan()

    @property
    def _boxes(self) -> list[int]:
        return [box for side in self.bar.sides for box in side.boxes]

    def press(self, point: Floats, modifiers: Modifiers) -> None:
        self._band = point, point

    def move(self, point: Floats, modifiers: Modifiers) -> None:
        self._band = (self._band[0], point) if self._band else None

    def release(self, point: Floats, modifiers: Modifiers) -> None:
        if self._band is None:
            return
        caught = set(items_in(self._model.scene, bounds_between(self._band[0], point)).boxes)
        sources, targets = self.bar.sides
        if modifiers & (Modifiers.ShiftModifier | Modifiers.ControlModifier):
            caught ^= set(targets.boxes)
        self._band, boxes = None, tuple(sorted(caught - set(sources.boxes)))
        self.bar.show_sides(sources, side_of(self._model.level, boxes))
        self._replan()

    def confirm(self) -> None:
        if (plan := self.plan) is not None and plan.problem is None:
            around = self._boxes
            self._viewport.begin(None)
            if self._model.edit(lambda edited: wire_many(edited, plan), around):
                if len(self._model.pane.boxes) > MAX_BOXES_PINNED:
                    self._viewport.fit()  # It may have been laid out again.
                self._model.document.notices.tell(f"Wired {plan.summary}.")

    def close(self) -> None:
        self.bar.dismiss()

    def scenery(self, area: Bounds, zoom: float) -> Iterator[Shape]:
        scene, palette = self._model.scene, self._model.palette
        yield from self._model.painting.shapes(area, zoom)
        if self.plan is not None:
            lines = self._preview(self.plan)
            colour = palette.error if self.plan.problem else palette.accent
            width = (1.6 if len(lines) <= 100 else 1) / zoom
            yield Strokes(lines, colour, width, opacity=min(0.85, 8 / np.sqrt(len(lines) + 1)))
        for side, colour in zip(self.bar.sides, (palette.accent, palette.good), strict=True):
            yield from marks.outlines(scene.box_bounds[list(side.boxes)], colour, area, zoom)

    def marks(self) -> Iterator[Shape]:
        if self._band:
            yield from band_marks(self._viewport, bounds_between(*self._band))

    def _preview(self, plan: WiringPlan) -> Floats:
        scene = self._model.scene
        pairs = np.unique(scene.level.box_of_component[np.stack([plan.a, plan.b], axis=1)], axis=0)
        pairs = pairs[(pairs != NONE).all(axis=1)][:: 1 + len(pairs) // _MAX_PREVIEWED]
        return box_to_box(scene.centres[pairs], scene.sizes[pairs])

    def _replan(self) -> None:
        level, edited, bar = (
            self._model.level,
            self._model.edited_level(around=self._boxes),
            self.bar,
        )
        sides = bar.sides
        # Patterns deal from sources to targets, so GPUs, and else the larger set, go first.
        weights = [(level.boxes.gpus[list(s.boxes)].any(), len(s.boxes)) for s in sides]
        sources, targets = (
            s.ids(level) for s in (sides[::-1] if weights[1] > weights[0] else sides)
        )
        self.plan, problem = None, "Choose what to wire it to."
        try:
            if bar.pattern is not None:
                choices = bar.pattern, bar.type_id, bar.count
                self.plan = derive(level.fabric, chosen_plan, edited, sources, targets, *choices)
            elif len(sources) + len(targets) > 1:
                self.plan = derive(level.fabric, usual_plan, edited, sources, targets, bar.type_id)
        except InputError as error:
            problem = describe_error(level.fabric, error)
        if self.plan is not None:
            problem = as_sentence(level.fabric, self.plan.problem or "")
        bar.show_plan(self.plan, level.fabric.catalog, problem)
        self._viewport.repaint_scenery()
