"""Edits whatever is selected."""

from PySide6.QtWidgets import QWidget

from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.panels.inspector_pages import (
    ComponentsPage,
    LinksPage,
    Page,
    ScopePage,
    blocks_of,
)
from designer.gui.widgets.building import column, scrolling


class InspectorPanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        changes = (
            document.view.selection_changed,
            document.view.level_changed,
            document.fabric_changed,
        )
        super().__init__(document, *changes, document.results.solved, delay_ms=30)
        self.page: Page | None = None
        self._context: object = None
        self._area = scrolling(QWidget())
        self.setLayout(column(self._area))

    def refresh(self) -> None:
        document, selection = self.document, self.document.view.selection
        ids, design = selection.components or selection.links, document.design
        # A form lists the design's own ids, so it is made anew when they or its keys change.
        own = [
            list(names) for names in (design.parts, design.link_types, design.media, design.blocks)
        ]
        blocks = blocks_of(document, selection.components)
        context = (min(len(ids), 2), blocks, None if ids else document.view.scope, own)
        if self.page is not None and context == self._context:
            self.page.turn_to(ids)
        elif selection.components:
            self._show(ComponentsPage(document, ids))
        else:
            self._show(LinksPage(document, ids) if ids else ScopePage(document))
        self._context = context

    def _show(self, page: ComponentsPage | LinksPage | ScopePage) -> None:
        if (old := self._area.takeWidget()) is not None:
            old.deleteLater()
        self.page = page
        page.refresh()
        self._area.setWidget(page)
        self.setFocusProxy(next(iter(page.form.editors.values()), page))
