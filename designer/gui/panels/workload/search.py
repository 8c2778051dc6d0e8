"""The page that searches training layouts, or ways to serve on this design and on others."""

from pathlib import Path
from typing import Any

from designer.fabric.fabric import Fabric
from designer.gui.dialogs.file_choice import choose_files
from designer.gui.document import Document
from designer.gui.panels.workload.charts import ServingPlot
from designer.gui.panels.workload.editor import WorkloadEditor
from designer.gui.panels.workload.studies import StudyPage
from designer.gui.widgets.building import Chooser, button, column, holder, link_button, row
from designer.gui.widgets.labels import label
from designer.model.design import Design
from designer.model.workload import Inference
from designer.present import serving
from designer.present.workloads import layout_table
from designer.solver.limits import expand_to_solve
from designer.studies.workloads.serving_comparison import ServingCurve, search_and_compare
from designer.studies.workloads.training_search import LayoutSearch, search_layouts
from designer.topologies.registry import load_design


class SearchPage(StudyPage):
    """The best layouts for training, or the best ways to serve."""

    def __init__(self, document: Document, editor: WorkloadEditor) -> None:
        hint = (
            "Tries the layouts that fit. Serving keeps the latency budgets, and sizes for a rate."
        )
        super().__init__(document, editor, "Search", hint)
        self._settings: list[dict[str, Any]] = []
        self._curves: tuple[ServingCurve, ...] = ()
        self._rivals: dict[Path, Design] = {}
        self._is_using = False
        self.use_button = button("Use this row", self._use)
        self.bar.addWidget(self.use_button)
        self.plot = ServingPlot()
        self.plot.picked.connect(self._pick)
        self.measure = Chooser("Plotted measure")
        self.measure.addItems([measure.title for measure in serving.MEASURES])
        self.measure.currentIndexChanged.connect(self._follow_row)
        self.compare_button = link_button("Compare with…", self._ask_rivals)
        self.clear_button = link_button("Clear", self._clear_rivals)
        self.detail = label(role="muted", wrap=True)
        tools = row(self.measure, self.compare_button, self.clear_button, wide=self.measure)
        self.chart = holder(column(tools, self.plot, self.detail, margin=4, tall=self.plot))
        self.results.addWidget(self.chart)
        self.rows.currentItemChanged.connect(self._follow_row)
        self.rows.itemActivated.connect(self._use)

    def start(self) -> None:
        if isinstance(self._editor.workload, Inference):
            self._run(_search_serving, self._rivals)
        else:
            self._run(search_layouts)

    def compare_with(self, paths: list[Path]) -> None:
        """Search again, with the designs in these files on the same chart."""
        with self._document.notices.refusing():
            self._rivals |= {path: load_design(path) for path in paths}
            self.start()

    def show_result(self, result: LayoutSearch | tuple[ServingCurve, ...]) -> None:
        self._curves = () if isinstance(result, LayoutSearch) else result
        self.clear_button.setVisible(bool(self._rivals))
        if isinstance(result, LayoutSearch):
            self._settings = [layout.settings for layout in result.layouts]
            self._show_table(layout_table(result, self.typical_error))
        elif search := result[0].search:
            self._settings = [option.settings for option in search.options]
            self._show_table(serving.serving_table(search, is_brief=True), self.chart)

    def forget(self) -> None:
        # Using a row changes only what the search varies, so its other rows still hold.
        if not self._is_using:
            super().forget()
            self.use_button.setEnabled(False)

    def _ask_rivals(self) -> None:
        if paths := choose_files(self, "Compare with"):
            self.compare_with(paths)

    def _clear_rivals(self) -> None:
        self._rivals, self._curves = {}, self._curves[:1]
        self.clear_button.hide()
        self._follow_row()

    def _pick(self, index: int) -> None:
        """The points after the table's rows are other designs'."""
        if index < len(self._settings):
            self.rows.choose_row(index)

    def _follow_row(self) -> None:
        current = self.rows.current_row
        self.use_button.setEnabled(current >= 0)
        self.plot.show_curves(self._curves, current, serving.MEASURES[self.measure.currentIndex()])
        search = self._curves[0].search if self._curves else None
        lines = [serving.point_text(search.options[current])] if search and current >= 0 else []
        lines += serving.gains(self._curves) + serving.refusals(self._curves[1:])
        self.detail.setText("\n".join(lines))

    def _use(self) -> None:
        self._is_using = True
        try:
            self._editor.use_settings(self._settings[self.rows.current_row])
        finally:
            self._is_using = False


def _search_serving(
    fabric: Fabric, job: Inference, rivals: dict[Path, Design]
) -> tuple[ServingCurve, ...]:
    fabrics = [fabric, *map(expand_to_solve, rivals.values())]
    labels = ["this design", *(path.name for path in rivals)]
    return search_and_compare(fabrics, serving.design_names(fabrics, labels), job)
