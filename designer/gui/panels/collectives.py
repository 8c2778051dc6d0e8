"""Plots a collective by size, and colours the canvas by its load."""

from dataclasses import replace

from designer.gui.dialogs.measured import compare_with_log
from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.widgets.building import Chooser, button, column, icon_button, row
from designer.gui.widgets.labels import label, plain_tooltip
from designer.gui.widgets.plot import CollectivePlots
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.background import derive, in_steps
from designer.gui.work.collective_jobs import Curves, curves
from designer.gui.work.tasks import Task
from designer.model.units import collective_title, size_text
from designer.present import collectives as wording
from designer.solver.collectives.gating import USUAL_HIDDEN, USUAL_PRECISION, Gating, copy_bytes
from designer.solver.collectives.kinds import COLLECTIVES, EXCHANGES, size_ladder
from designer.solver.collectives.result import CollectiveEstimate
from designer.solver.workloads.presets import presets


def _gatings() -> list[tuple[str, Gating]]:
    """Return the presets that have experts, with the usual gating first."""
    found = [
        (preset.name, Gating(preset.shape.experts, preset.shape.top_k))
        for preset in presets().values()
        if preset.shape.experts and preset.shape.top_k
    ]
    return sorted(found, key=lambda own: own[1] != Gating())


class CollectivesPanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(
            document, document.fabric_changed, document.view.collective_changed, delay_ms=60
        )
        self.curves: Curves | None = None
        self.chosen: CollectiveEstimate | None = None
        self.task = Task(self)
        self.task.finished.connect(self._take_curves)
        self.task.failed.connect(self._drop_curves)
        self.kind = Chooser("Collective", ((collective_title(kind), kind) for kind in COLLECTIVES))
        self.algorithm = Chooser("Algorithm", [("Automatic", None)])
        self.gating = Chooser("Model", derive(document.fabric, _gatings))
        self.gating.setToolTip("The model whose experts the tokens go to")
        self.message_size = Chooser(
            "Size", ((size_text(size), str(int(size))) for size in size_ladder())
        )
        self.among = Chooser("GPUs", (("All GPUs", False), ("Selected GPUs", True)))
        self.load_button = button("Show Load", self._toggle_load)
        self.load_button.setCheckable(True)
        self.load_button.setToolTip("Colour the canvas by how busy each link is")
        tip = "Compare with a measured run…"
        measured = icon_button("open", tip, lambda: compare_with_log(self.window(), document))
        self.plots = CollectivePlots()
        self.plots.setToolTip(wording.PLOT_KEY)
        self.summary = label(wrap=True)
        choosers = (self.kind, self.gating, self.algorithm, self.message_size, self.among)
        controls = row(*choosers, None, self.load_button, measured, spacing=4)
        below = (self.summary, TaskProgress(self.task))
        self.setLayout(column(controls, self.plots, *below, margin=6, spacing=3, tall=self.plots))
        self.setFocusProxy(self.kind)
        choose = document.view.choose_collective
        self.kind.chosen.connect(lambda kind: choose(kind=kind, algorithm=None))
        self.gating.chosen.connect(lambda gating: choose(gating=gating))
        self.algorithm.chosen.connect(lambda algorithm: choose(algorithm=algorithm))
        self.message_size.chosen.connect(lambda size: self._choose_size(int(size)))
        self.among.activated.connect(self._follow_selection)
        self.plots.size_clicked.connect(self._choose_size)
        document.view.selection_changed.connect(self._follow_selection)
        document.view.overlay_changed.connect(self._follow_overlay)

    def _choose_size(self, size_bytes: int) -> None:
        if self.message_size.findData(str(size_bytes)) >= 0:
            self.document.view.choose_collective(size_bytes=size_bytes)

    def _follow_selection(self) -> None:
        selected = self.document.view.selection.components
        self.document.view.choose_collective(among=selected if self.among.currentData() else None)

    def _follow_overlay(self) -> None:
        self.load_button.setChecked(self.document.view.overlay == "load")

    def _toggle_load(self) -> None:
        self.document.view.show_overlay("load" if self.load_button.isChecked() else "family")
        self.document.view.bring_forward()

    def refresh(self) -> None:
        choice = self.document.view.collective
        self.kind.choose(choice.kind)
        self.gating.setVisible(choice.kind in EXCHANGES)
        self.message_size.choose(str(choice.size_bytes))
        self._follow_overlay()
        self.summary.setEnabled(False)
        self.task.start(curves, self.document.design, choice)

    def _take_curves(self, found: tuple[Curves, CollectiveEstimate, tuple[str, ...]]) -> None:
        self.curves, self.chosen, algorithms = found
        forced = self.document.view.collective.algorithm
        while self.algorithm.count() > 1:
            self.algorithm.removeItem(1)
        for name in dict.fromkeys([*algorithms, *filter(None, [forced])]):
            self.algorithm.addItem(name, name)
        self.algorithm.setCurrentIndex(max(0, self.algorithm.findData(forced)))
        self.summary.setEnabled(True)
        self.summary.setText(wording.summarise_run(self._in_tokens(self.chosen)))
        rate = f"Bus bandwidth {wording.bus_bandwidth(self.chosen)}."
        self.summary.setToolTip(plain_tooltip("\n".join([rate, *wording.explain_run(self.chosen)])))
        with in_steps(self.document.fabric):
            self.plots.show_curves(self.curves)
        self.plots.mark(self.chosen.size_bytes)

    def _in_tokens(self, run: CollectiveEstimate) -> CollectiveEstimate:
        """Give an exchange the count of the chosen model's tokens that is nearest to its size."""
        if run.collective not in EXCHANGES:
            return run
        shape = next(p.shape for p in presets().values() if p.name == self.gating.currentText())
        hidden = shape.expert_hidden or shape.hidden or USUAL_HIDDEN
        top_k = self.gating.currentData().top_k
        token_bytes = top_k * copy_bytes(hidden, USUAL_PRECISION[run.collective])
        return replace(run, tokens=round(run.size_bytes / token_bytes))

    def _drop_curves(self) -> None:
        self.curves = self.chosen = None
        self.summary.clear()
        self.plots.show_curves(None)
