"""Asks for a hall's limits, and says how many GPUs fit in it."""

from PySide6.QtWidgets import QWidget

from designer.gui.document import Document
from designer.gui.forms.design_form import DesignForm
from designer.gui.widgets.building import Dialog, button, column, holder, row, scrolling
from designer.gui.widgets.labels import label
from designer.gui.widgets.progress import TaskProgress
from designer.gui.work.tasks import Task
from designer.model.edits import difference
from designer.model.placement import Hall
from designer.present.hall import fit_text, limits_table
from designer.studies.hall import HallFit, fit_hall

_RACK_KEYS = ("rack_units", "max_power_w", "max_air_heat_w", "max_weight_kg", "feeds")


class HallDialog(Dialog):
    """The limits are the design's own `site`, so each change is an edit that can be undone."""

    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, "Fit a Hall", document)
        self._document, self._task = document, Task(self)
        self.fit: HallFit | None = None
        self.hall_form = DesignForm(document, ("site", "hall"))
        self.rack_form = DesignForm(document, ("site", "rack"), _RACK_KEYS)
        self.headline, self.details = label(role="large"), label(wrap=True)
        self.use_button = button("Use This Cluster", self._use, primary=True)
        hall = (label("The hall", "heading"), self.hall_form)
        rack = (label("Each rack", "heading"), self.rack_form)
        forms = scrolling(holder(column(*hall, *rack, None)))
        outcome = (self.headline, self.details, TaskProgress(self._task))
        footer = row(None, button("Close", self.close), self.use_button)
        self.setLayout(column(forms, *outcome, footer, margin=14))
        self.resize(520, 620)
        self._task.finished.connect(self._show_fit)
        document.fabric_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        design, self.fit = self._document.design, None
        self.hall_form.refresh()
        self.rack_form.refresh()
        self.use_button.setEnabled(False)
        self.headline.clear()
        if design.site.hall == Hall():
            self._task.cancel()
            self.details.setText("Give at least one limit of the hall.")
        else:
            self.details.clear()
            self._task.start(fit_hall, design)

    def _show_fit(self, fit: HallFit) -> None:
        self.fit = fit
        self.headline.setText(fit_text(fit))
        uses = (
            f"{title}: {used} of {available} ({share})"
            for title, used, available, share in limits_table(fit).text_rows
        )
        self.details.setText("\n".join((*fit.explanation, *uses)))
        self.use_button.setEnabled(fit.design is not None)

    def _use(self) -> None:
        document, cluster = self._document, self.fit.design if self.fit else None
        if cluster is not None and document.apply(
            difference(document.design, cluster, "Fill the hall")
        ):
            document.view.reveal_all()
            self.close()
