"""Everything that a design file says besides its drawing. Each change applies at once."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from designer.gui.document import Document
from designer.gui.forms.design_form import DesignForm
from designer.gui.forms.fields import heading_of, stated, value_text
from designer.gui.widgets.building import (
    Dialog,
    button,
    column,
    contents_list,
    holder,
    row,
    scrolling,
)
from designer.gui.widgets.labels import label
from designer.gui.work.background import in_steps
from designer.model.catalog import Catalog
from designer.model.design import Design
from designer.model.edits import difference
from designer.model.snapshot import outdated_entries, with_updated_catalog

# Records that get a page to themselves.
_RECORD_PAGES = ("budgets", "traffic", "site", "economics")
_GROUPED_PAGES = {
    "Parts and links": ("parts", "link_types", "media"),
    "Structure": ("wiring", "patches", "blocks", "components", "links"),
    "Checks": ("waivers", "severities", "assumptions", "effort"),
    "Placement": ("enclosure", "placement", "layout"),
    "Workloads": ("workloads",),
}
# The inspector has the recipe, which changes only together with the hardware.
_APART = ("name", "format", "catalog", "template")
_ELSEWHERE = (*_APART, *_RECORD_PAGES, *chain(*_GROUPED_PAGES.values()))


class SettingsDialog(Dialog):
    def __init__(self, parent: QWidget, document: Document, page: str = "") -> None:
        super().__init__(parent, f"Settings of {document.title}", document)
        self._document = document
        general = ["name", *(key for key in Design.model_fields if key not in _ELSEWHERE)]
        self._pages: dict[str, Callable[[], DesignForm | CatalogPage]] = {
            "General": partial(DesignForm, document, (), general),
            **{heading_of(key): partial(DesignForm, document, (key,)) for key in _RECORD_PAGES},
            **{
                title: partial(self._make_open_form, keys) for title, keys in _GROUPED_PAGES.items()
            },
            "Catalog": partial(CatalogPage, document),
        }
        self.contents = contents_list(self._pages)
        self.contents.setFixedWidth(150)
        self._area = scrolling(QWidget())
        note = label("Changes apply at once, and can be undone.", "muted")
        footer = row(note, None, button("Close", self.close))
        self.setLayout(column(row(self.contents, self._area), footer, margin=12))
        self.contents.currentTextChanged.connect(self._show_page)
        self.contents.setCurrentRow(list(self._pages).index(page) if page else 0)
        document.design_changed.connect(self._refresh)
        QShortcut(QKeySequence.StandardKey.Undo, self, document.undo_stack.undo)
        QShortcut(QKeySequence.StandardKey.Redo, self, document.undo_stack.redo)
        self.resize(760, 600)

    def _make_open_form(self, keys: tuple[str, ...]) -> DesignForm:
        form = DesignForm(self._document, (), keys)
        for key in keys[:3]:
            form.sections[key].heading.setChecked(key != "layout")
        return form

    def _show_page(self, title: str) -> None:
        with in_steps(self._document.fabric):
            self.page = self._pages[title]()
            content = holder(column(label(title, "large"), self.page, None, margin=8, spacing=10))
        if (old := self._area.takeWidget()) is not None:
            old.deleteLater()
        self._area.setWidget(content)

    def _refresh(self) -> None:
        self.page.refresh()


class CatalogPage(QWidget):
    """Shows where the specs saved with the design differ from today's, and updates them."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.changes = label(wrap=True)
        self.update_button = button("Use Today's Specs", self._update, primary=True)
        self._saved = DesignForm(document, ("catalog",))
        note = "A saved design keeps the catalog specs that it was made with, until you update."
        update = row(self.update_button, None)
        self.setLayout(column(label(note, "muted", wrap=True), self.changes, update, self._saved))
        self.refresh()

    def _update(self) -> None:
        design = self._document.design
        self._document.apply(
            lambda: difference(design, with_updated_catalog(design), "Update catalog")
        )

    def refresh(self) -> None:
        design, lines = self._document.design, []
        for (section, entry_id), entry in outdated_entries(design).items():
            old, new = stated(Catalog(design).shared_entry(section, entry_id)), stated(entry)
            lines += [
                f"{entry_id}: {key} from {value_text(old.get(key, 'unset'))} "
                f"to {value_text(new.get(key, 'unset'))}"
                for key in old | new
                if old.get(key) != new.get(key)
            ]
        self.changes.setText("\n".join(lines) or "Its specs are the same as today's.")
        self.update_button.setEnabled(bool(lines))
        self._saved.refresh()
