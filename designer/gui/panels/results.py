"""The headline metrics against their budgets, the last edit and the baseline."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtGui import QResizeEvent

from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.metric_card import MetricCard
from designer.gui.widgets.building import column, holder, link_button, row, scrolling, single_shot
from designer.gui.widgets.labels import ElidedLabel, label, restyle
from designer.gui.work.background import in_steps
from designer.metrics.budgets import judge_budgets
from designer.metrics.metric import METRICS, Metric
from designer.model.base import Tier
from designer.present.solution import largest_group_text

# Most solves end sooner than this, and greying the metrics for them would only flicker.
_STALE_AFTER_MS = 150


class ResultsPanel(DocumentPanel):
    """A card for each headline metric, and for any other while it has a budget."""

    is_urgent = True

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.results.changed, document.view.overlay_changed)
        self.rows: dict[str, MetricCard] = {}
        self.largest_group = label(role="warning", wrap=True)
        self.largest_group.setMargin(10)
        self._baseline = ElidedLabel(role="muted")
        self.pin_button = link_button("", self._pin_or_clear)
        self._footer = row(self._baseline, None, self.pin_button)
        self._footer.setContentsMargins(10, 0, 6, 0)
        self._cards = column(self.largest_group, self._footer, None, spacing=0)
        self.area = scrolling(holder(self._cards))
        self.setLayout(column(self.area))
        # Last, and no more than are needed: Qt styles every widget again under each new parent.
        self._add_cards(metric for metric in METRICS.values() if metric.is_headline)
        self.setFocusProxy(next(iter(self.rows.values())))
        self._grace = single_shot(self, _STALE_AFTER_MS, self.refresh_soon, is_urgent=True)
        document.fabric_changed.connect(self._grace.start)

    def _add_cards(self, metrics: Iterable[Metric]) -> None:
        for metric in (metric for metric in metrics if metric.name not in self.rows):
            card = self.rows[metric.name] = MetricCard(metric)
            card.clicked.connect(partial(self._show_cause, card))
            self.rows = {name: self.rows[name] for name in METRICS if name in self.rows}
            self._cards.insertWidget(list(self.rows).index(metric.name), card)

    def refresh(self) -> None:
        design, view, results = self.document.design, self.document.view, self.document.results
        solution, baseline = results.solution, results.baseline
        if results.is_stale and self._grace.isActive():
            return
        # While a solve runs, the last whole solution is the one from before the edit.
        earlier = solution if results.is_stale else results.previous_solution
        judged = judge_budgets(design.budgets, solution) if solution else []
        with in_steps(None):  # A refresh between two steps would make the same card.
            self._add_cards(verdict.metric for verdict in judged)
        for card in self.rows.values():
            metric = card.shown
            fresh = results.fresh(metric.analysis)
            last = metric.result_in(solution) if solution else None
            is_stale = fresh is None and last is not None
            result = last if is_stale else fresh
            verdicts = [verdict for verdict in judged if verdict.metric is metric]
            card.setVisible(bool(verdicts) or (metric.is_headline and metric.is_shown(result)))
            if not card.isHidden():
                card.show_result(result, verdicts, is_stale)
                card.bar.setEnabled(not results.is_stale)
                card.show_changes(*((None, None) if is_stale else (earlier, baseline)))
                restyle(card, "active", view.overlay == metric.overlay)
        group = results.fresh("largest_group")
        self.largest_group.setVisible(group is not None and group.gpus > 1)
        self.largest_group.setText(largest_group_text(group) if group else "")
        self._baseline.setText(f"Baseline: {baseline.name or 'as pinned'}" if baseline else "")
        self.pin_button.setText("Clear" if baseline else "Pin as baseline")
        self._share_room()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_room()

    def _share_room(self) -> None:
        """Keep every card in sight, and give what height is left to second lines, then tiers."""
        cards = [card for card in self.rows.values() if not card.isHidden()]
        room = self.height() - self._footer.sizeHint().height()
        if not self.largest_group.isHidden():
            room -= self.largest_group.heightForWidth(self.width())
        is_large = room >= sum(card.first_line_height(True) for card in cards)
        room -= sum(card.first_line_height(is_large) for card in cards)
        with_second_line = set()
        for card in sorted(cards, key=lambda card: card.urgency, reverse=True):
            if (room := room - card.second_line_height) >= 0:
                with_second_line.add(card)
        for card in cards:
            room -= card.tiers_height
            card.allow(is_large, card in with_second_line, bool(card.tiers_height) and room >= 0)

    def _pin_or_clear(self) -> None:
        if self.document.results.baseline is None:
            self.document.pin_baseline()
        else:
            self.document.results.set_baseline(None)

    def _show_cause(self, card: MetricCard, tier: Tier | None, place: str | None) -> None:
        view, metric = self.document.view, card.shown
        if metric.overlay is None:
            card.toggle.click()
        elif not (tier or place) and (view.overlay, view.overlay_tier) == (metric.overlay, None):
            view.show_overlay("family")
        else:
            view.show_overlay(metric.overlay, tier)
            if (place := place or card.reading.place) and card.value.isEnabled():
                view.show_places([place], metric.title)
            view.bring_forward()
