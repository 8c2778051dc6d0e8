"""The design as a tree of blocks and parts. A branch is filled when it is opened."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from designer.gui.document import Document
from designer.gui.panels.base import DocumentPanel
from designer.gui.theme import kind_icon
from designer.gui.widgets.building import as_list, column, single_shot
from designer.gui.widgets.labels import plain_tooltip
from designer.model.block_index import BlockIndex, Member, join_path

# A longer list is cut in runs of this many, so that no branch takes long to open.
_RUN = 256


class _Item(QTreeWidgetItem):
    """`path` is a component or an instance; a mere grouping has none."""

    def __init__(
        self,
        text: str,
        key: str,
        path: str = "",
        fill: Callable[[], Iterator["_Item"]] | None = None,
    ) -> None:
        super().__init__([text])
        self.key, self.path, self.fill = key, path, fill
        if fill is not None:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class OutlinePanel(DocumentPanel):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.fabric_changed)
        self._open: set[str] = set()
        self._following = single_shot(self, 30, self._follow_selection)
        self.tree = as_list(QTreeWidget(), "Outline")
        self.setLayout(column(self.tree, margin=6))
        self.setFocusProxy(self.tree)
        self.tree.itemExpanded.connect(self._expand)
        self.tree.itemCollapsed.connect(lambda item: self._open.discard(item.key))
        self.tree.itemClicked.connect(self._reveal)
        self.tree.itemActivated.connect(self._enter)
        for signal in (document.view.selection_changed, document.view.level_changed):
            signal.connect(self._follow_soon)

    def refresh(self) -> None:
        scrolled = self.tree.verticalScrollBar().value()
        self.tree.clear()
        self._adopt(
            self.tree.invisibleRootItem(), self._members(self.document.fabric.netlist.shape, "")
        )
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scrolled)
        self._mark_selection()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_soon()

    def _adopt(self, parent: QTreeWidgetItem, items: Iterator[_Item]) -> None:
        for item in items:
            parent.addChild(item)
            if item.key in self._open:
                item.setExpanded(True)

    def _expand(self, item: _Item) -> None:
        self._open.add(item.key)
        if item.fill is not None and not item.childCount():
            self._adopt(item, item.fill())

    def _members(
        self, shape: BlockIndex, prefix: str, span: range | None = None
    ) -> Iterator[_Item]:
        members = list(shape.members.values())
        span = span or range(len(members))
        for run in _runs(span):
            text = f"{members[run[0]].id} to {members[run[-1]].id}"
            yield _Item(text, f"{prefix}/{run}", fill=partial(self._members, shape, prefix, run))
        for member in members[span.start : span.stop] if len(span) <= _RUN else ():
            if (member.count or 1) == 1:
                yield from self._copies(member, prefix, range(1))
            else:
                every, key = range(member.count or 1), join_path(prefix, member.id)
                fill = partial(self._copies, member, prefix, every)
                item = _Item(f"{member.id} × {len(every):,}", key, fill=fill)
                yield self._decorate(item, member, join_path(prefix, member.name(0)))

    def _copies(self, member: Member, prefix: str, span: range) -> Iterator[_Item]:
        for run in _runs(span):
            text = _run_name(member, run)
            yield _Item(
                text, join_path(prefix, text), fill=partial(self._copies, member, prefix, run)
            )
        for index in span if len(span) <= _RUN else ():
            path = join_path(prefix, member.name(index))
            fill = partial(self._members, member.inner, path) if member.inner else None
            if self.document.view.exists(path):
                yield self._decorate(_Item(member.name(index), path, path, fill), member, path)

    def _decorate(self, item: _Item, member: Member, path: str) -> _Item:
        fabric = self.document.fabric
        kind, what = "block", member.inner.scope if member.inner else ""
        if member.inner is None and len(rows := fabric.find_components(path)):
            part = fabric.part_of(int(rows[0]))
            kind, what = str(part.kind), part.name or fabric.component_spec(int(rows[0])).part
        item.setIcon(0, kind_icon(kind))
        item.setToolTip(0, plain_tooltip(what or ""))
        return item

    def _reveal(self, item: _Item) -> None:
        if item.path:
            self.document.view.reveal(item.path)

    def _enter(self, item: _Item) -> None:
        if item.path and item.fill is not None:
            self.document.view.enter(item.path)
            self.document.view.bring_forward()
        else:
            self._reveal(item)
        item.setExpanded(True)

    def _follow_soon(self) -> None:
        if self.isVisible():
            self._following.start()

    def _items(self) -> list[_Item]:
        every = Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive
        return [item for item in self.tree.findItems("", every) if isinstance(item, _Item)]

    def _follow_selection(self) -> None:
        """Open the way to the first selected thing, or else to the instance in view."""
        document = self.document
        path = next(iter(document.view.selection.components), document.view.instance)
        way = set(_keys_above(document.fabric.netlist.shape, path))
        self._open |= way
        for item in self._items():
            if item.key in way:
                item.setExpanded(True)
        self._mark_selection()
        if marked := self.tree.selectedItems():
            self.tree.scrollToItem(marked[0])

    def _mark_selection(self) -> None:
        view = self.document.view
        selected = set(view.selection.components or [view.instance]) - {""}
        for item in self._items():
            item.setSelected(item.path in selected)


def _keys_above(shape: BlockIndex, path: str) -> Iterator[str]:
    """Yield the key of each branch that must be open for a path's item to show."""
    found, prefix = shape.select(path) if path else None, ""
    for member, indices in found.steps if found else ():
        yield prefix
        place = list(shape.members).index(member.id)
        yield from (f"{prefix}/{run}" for run in _runs_holding(len(shape.members), place))
        if (count := member.count or 1) > 1:
            runs = (_run_name(member, run) for run in _runs_holding(count, indices[0]))
            yield from (join_path(prefix, name) for name in (member.id, *runs))
        prefix, shape = join_path(prefix, member.name(indices[0])), member.inner or shape


def _run_name(member: Member, run: range) -> str:
    return f"{member.id}[{run.start}:{run.stop}]"


def _runs_holding(length: int, index: int) -> Iterator[range]:
    span = range(length)
    while runs := _runs(span):
        span = next(run for run in runs if index in run)
        yield span


def _runs(span: range) -> list[range]:
    """Cut a span that is too long to list into at most `_RUN` runs."""
    size = _RUN
    while size * _RUN < len(span):
        size *= _RUN
    return [span[i : i + size] for i in range(0, len(span), size)] if len(span) > _RUN else []
