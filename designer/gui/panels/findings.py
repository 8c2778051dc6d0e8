"""What the rules found, with each mechanical fix or a waiver a click away."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QLineEdit, QWidget

from designer.fabric.fabric import Fabric
from designer.gui.document import Document
from designer.gui.forms.form_dialog import FormDialog
from designer.gui.panels.base import DocumentPanel
from designer.gui.theme import current_theme, icon
from designer.gui.widgets.building import (
    ENTER_KEYS,
    Disclosure,
    button,
    clear_layout,
    column,
    holder,
    link_button,
    row,
    scrolling,
)
from designer.gui.widgets.labels import label, plain_tooltip
from designer.model.design import Waiver
from designer.model.edits import Edit, Extend, Put
from designer.model.errors import InputError
from designer.model.finding import Finding, Rows
from designer.present.findings import verdict_mark, verdict_text
from designer.rules.checking import covers, in_order, with_waivers_in_full
from designer.solver.solution import Solution

_PAGE = 12
_MAX_ASSUMED = 100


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


def without_waivers(fabric: Fabric, finding: Finding) -> Edit:
    """Return the edit that removes the waivers which cover a finding."""

    def applies(waiver: Waiver) -> bool:
        is_covered = not waiver.where or any(covers(waiver, place) for place in finding.where)
        return waiver.rule == finding.rule and is_covered

    spellings = zip(fabric.design.waivers, with_waivers_in_full(fabric).waivers, strict=True)
    kept = tuple(waiver for waiver, in_full in spellings if not applies(in_full))
    return Edit("Reinstate finding", (Put(("waivers",), kept),))


def _listed(solution: Solution) -> tuple[Finding, ...]:
    return in_order((*solution.findings, *(own.as_finding() for own in solution.not_checked)))


class FindingRow(QFrame):
    def __init__(self, document: Document, finding: Finding) -> None:
        super().__init__()
        self.finding, self._document = finding, document
        self.setProperty("role", "row")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(f"{finding.severity}: {finding.message}")
        self.setToolTip(
            plain_tooltip(f"{finding.severity.capitalize()} of the rule {finding.rule}")
        )
        is_waived = finding.waived is not None
        mark = QLabel(alignment=Qt.AlignmentFlag.AlignTop)
        colour = "muted" if is_waived or finding.severity == "info" else finding.severity
        mark.setPixmap(icon(finding.severity, colour).pixmap(16))
        message = label(finding.message, "muted" if is_waived else "", wrap=True)
        advice = label(
            f"Waived: {finding.waived}" if is_waived else finding.fix, "muted", wrap=True
        )
        words = column(message, advice, spacing=1)
        layout = row(mark, words, margin=6, spacing=8, wide=words)
        if finding.edit is not None and not is_waived:
            self.fix_button = button("Fix", self._fix)
            self.fix_button.setToolTip(plain_tooltip(finding.edit.label))
            layout.addWidget(self.fix_button)
        self.waive_button = link_button("Reinstate" if is_waived else "Waive…", self._waive)
        layout.addWidget(self.waive_button)
        self.setLayout(layout)

    def _fix(self) -> None:
        # A stale finding's edit was worked out for another design.
        if self.finding.edit is not None and not self._document.results.is_stale:
            self._document.apply(self.finding.edit)

    def _waive(self) -> None:
        if self.finding.waived is None:
            WaiverDialog(self.window(), self._document, self.finding).open()
        else:
            self._document.apply(lambda: without_waivers(self._document.fabric, self.finding))

    def _show_places(self) -> None:
        # Rows are those of the fabric that was checked.
        unlisted = Rows() if self._document.results.is_stale else self.finding.unlisted
        self._document.view.show_places(self.finding.where, self.finding.message, unlisted)
        self._document.view.bring_forward()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._show_places()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.finding.where:
            self._document.view.reveal(self.finding.where[0])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Space):
            self._show_places()
        else:
            super().keyPressEvent(event)


class FindingsPanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.results.changed, delay_ms=50)
        self.rows: list[FindingRow] = []
        self._shown: object = None
        self._limit = _PAGE
        self._mark = QLabel()
        self.verdict = label()
        self._list = column(spacing=0)
        self._more = link_button("Show more", self._show_more)
        self.assumptions = label(role="muted", wrap=True)
        self._assumed = Disclosure("", lambda: self.assumptions, is_open=True)
        self._assumed.setContentsMargins(4, 4, 4, 4)
        self._content = holder(
            column(self._list, row(self._more, None), self._assumed, None, spacing=0)
        )
        heading = row(self._mark, self.verdict, None, margin=7, spacing=8)
        self.setLayout(column(heading, scrolling(self._content), spacing=0))

    def _show_more(self) -> None:
        self._limit += 4 * _PAGE
        self.refresh()

    def _show_assumptions(self) -> None:
        assumed = self.document.design.assumptions
        self._assumed.setVisible(bool(assumed))
        self._assumed.set_title(f"Assumptions and remarks ({len(assumed)})")
        self.assumptions.setText("\n".join(f"• {each.text}" for each in assumed[:_MAX_ASSUMED]))

    def refresh(self) -> None:
        solution, is_stale = self.document.results.solution, self.document.results.is_stale
        findings = _listed(solution) if solution else ()
        self._content.setEnabled(not is_stale)
        self._show_assumptions()
        self._more.setVisible(len(findings) > self._limit)
        self._mark.setVisible(not is_stale)
        if is_stale or solution is None:
            self.verdict.setText("Stale until the solve ends" if solution else "Checking…")
            return
        self._mark.setPixmap(icon(*verdict_mark(solution)).pixmap(16))
        self.verdict.setText(verdict_text(solution))
        if self._shown != (findings[: self._limit], current_theme()):
            self._shown = findings[: self._limit], current_theme()
            clear_layout(self._list)
            self.rows = [FindingRow(self.document, finding) for finding in findings[: self._limit]]
            for finding_row in self.rows:
                self._list.addWidget(finding_row)
            self.setFocusProxy(self.rows[0] if self.rows else self._more)
