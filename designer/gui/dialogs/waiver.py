"""Accepts a finding, for a reason."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from designer.gui.document import Document
from designer.gui.forms.form_dialog import FormDialog
from designer.gui.widgets.labels import label
from designer.model.design import Design, Waiver
from designer.model.edits import Edit, Extend, Put
from designer.model.errors import InputError
from designer.model.finding import Finding
from designer.rules.checking import covers


class WaiverDialog(FormDialog):
    def __init__(self, parent: QWidget, document: Document, finding: Finding) -> None:
        super().__init__(parent, "Waive a Finding", "Waive")
        self._document, self._finding = document, finding
        self.reason = QLineEdit(placeholderText="Why this is acceptable; reports will show it")
        self.everywhere = QCheckBox(f"Wherever the rule {finding.rule} finds something")
        # A finding with no places, or more than it lists, can only be waived as a whole.
        has_places = bool(finding.where) and not finding.more_places
        self.everywhere.setChecked(not has_places)
        self.everywhere.setEnabled(has_places)
        for widget in (label(finding.message, wrap=True), self.reason, self.everywhere):
            self.body.addWidget(widget)
        self.setMinimumWidth(480)
        self.reason.setFocus()

    def finish(self) -> None:
        reason, finding = self.reason.text().strip(), self._finding
        if not reason:
            raise InputError("a waiver needs a reason.", "Type one.")
        where = () if self.everywhere.isChecked() else finding.where
        waiver = Waiver(rule=finding.rule, where=where, reason=reason)
        self._document.apply_or_raise(Edit("Waive", (Extend(("waivers",), (waiver,)),)))


def without_waivers(design: Design, finding: Finding) -> Edit:
    """Return the edit that removes the waivers which cover a finding."""

    def applies(waiver: Waiver) -> bool:
        is_covered = not waiver.where or any(covers(waiver, place) for place in finding.where)
        return waiver.rule == finding.rule and is_covered

    kept = tuple(waiver for waiver in design.waivers if not applies(waiver))
    return Edit("Reinstate finding", (Put(("waivers",), kept),))
