"""The Compare view, and the tabs around it, by mouse and keys."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import designer
from designer.gui.compare.snapshots import saved_snapshots
from designer.gui.reporting import ReportDialog
from designer.gui.shell.commands import COMMANDS
from designer.gui.shell.window import MainWindow
from designer.model.edits import Edit, Put
from designer.model.storage import design_from_data
from designer.report.jobs_side_by_side import job_tables
from designer.report.subject import solve_subject
from tests.designs import pair, written
from tests.gui.canvas.hands import Hands
from tests.gui.driving import click, opened, pick, press, refocus, shown, will_answer, will_choose
from tests.gui.panels.test_recipe import stated_gestures


def is_current(view):
    """Whether what is on show is of the designs as they stand."""
    revision, _ = view.comparison.results.get(view._wanted, (None, None))
    return revision == view.comparison.revision and not view._is_outdated


def cells_of(view, title):
    return next((line[1:] for line in view.table.sheet.lines if line[0].text == title), [])


def compared(qtbot, window):
    view = window.page.current_view
    qtbot.waitUntil(lambda: is_current(view) or view.progress.error.isVisible())
    assert is_current(view), view.progress.error.text()
    return view


def turn_to(qtbot, view, title):
    place = [view.pages.tabText(n) for n in range(view.pages.count())].index(title)
    click(view.pages, view.pages.tabRect(place).center())
    compared(qtbot, view.window())


def values(view, title):
    return [cell.value for cell in cells_of(view, title)]


def click_heading(view, place, on_arrow=False):
    header = view.table.designs
    x = header.sectionViewportPosition(place) + (header.sectionSize(place) - 9 if on_arrow else 9)
    click(header.viewport(), QPoint(x, 12))


def choose(menu, start):
    action = next(own for own in menu.actions() if own.text().startswith(start))
    click(menu, menu.actionGeometry(action).center())


def add(view, start):
    view.add_menu.popup(QPoint())
    choose(view.add_menu, start)


def set_price(document, usd):
    document.apply(Edit("Price", (Put(("parts", "chip", "price_usd"), usd),)))


def test_a_cluster_is_forked_and_tapered_and_both_are_read_in_under_ten_gestures(qtbot, window):
    original = opened(qtbot, window, "cluster", nodes=4, nodes_per_unit=2)
    hands = Hands(window.page.canvas)

    hands.press("Ctrl+Shift+V")
    variant, recipe = window.document, window.show_panel("inspector").recipe
    hands.retype(recipe.form.editors["oversubscription"].field, "3")
    qtbot.waitUntil(lambda: variant.design.template.parameters["oversubscription"] == 3)
    view = compared(qtbot, window)

    assert hands.gestures == stated_gestures("Try a variant") < 10
    subjects = [solve_subject(own.design, "") for own in (original, variant)]
    costs = values(view, "Capital cost")
    assert costs == [own.solution.cost.capex_usd for own in subjects] and costs[1] < costs[0]
    step, *_ = job_tables(subjects)[0].shown_rows
    assert cells_of(view, "Step time") == step[1:] and step[1].value <= step[2].value
    assert cells_of(view, "Capital cost")[1].note.endswith("better")
    assert cells_of(view, "Wall power")[1].note.endswith("better")
    assert cells_of(view, "Bisection")[1].note.endswith("worse")
    assert [own.about for own in view.table.sheet.headings] == ["Baseline", "Oversubscription 3"]
    titles = [line[0].text for line in view.table.sheet.lines]
    last_in_sight = view.table.rowAt(view.table.viewport().height() - 1)
    assert titles.index("Capital cost") < titles.index("Step time") < last_in_sight
    assert original.undo_stack.count() == 0
    views = window.page.bar.views
    assert views.tabRect(views.count() - 1).right() <= views.width()

    turn_to(qtbot, view, "Hardware")
    assert [cell.text for cell in cells_of(view, "oversubscription")] == ["1", "3"]


def test_each_design_has_its_serving_curve(qtbot, window):
    for template in ("hgx-a100-4", "dgx-h100"):
        opened(qtbot, window, template)
    view = window.show_view("compare")
    turn_to(qtbot, view, "Serving")
    older, newer = values(view, "At 25 tokens/s a user")
    assert older < newer
    assert view.serving.isVisible() and len(view.serving.listDataItems()) == 3  # With the points.


def test_a_snapshot_stays_while_the_design_is_edited_and_undone(qtbot, window):
    document = opened(qtbot, window, design_from_data(pair()))
    press(window, "Ctrl+Shift+B")
    window.show_view("compare")
    set_price(document, 6000)
    view = compared(qtbot, window)
    assert values(view, "Capital cost") == [12_500, 14_500]
    turn_to(qtbot, view, "Metrics")
    pick(view.choice, "Per GPU")
    assert values(compared(qtbot, window), "Capital cost") == [6250, 7250]
    press(window, "Ctrl+Z")
    assert not is_current(view)
    assert cells_of(compared(qtbot, window), "Capital cost")[1].note == "same"

    click_heading(view, 0, on_arrow=True)
    choose(view.column_menu, "Remove Column")
    add(view, "Snapshot: ")
    compared(qtbot, window)
    click_heading(view, 1, on_arrow=True)
    will_answer("Delete")
    choose(view.column_menu, "Delete Snapshot")
    assert (window.comparison.columns, saved_snapshots()) == ([document], [])


def test_open_designs_and_files_are_columns(qtbot, window, monkeypatch, tmp_path):
    first, _ = (opened(qtbot, window, design_from_data(pair(name=n))) for n in ("<b>A", "B"))
    view = window.show_view("compare")
    (tmp_path / "bad.json").write_text("{")
    will_choose(monkeypatch, tmp_path / "bad.json")
    add(view, "Files")
    assert "bad.json" in window.page.toast.text.text()
    will_choose(monkeypatch, written(tmp_path, pair(name="Filed")))
    add(view, "Files")
    turn_to(qtbot, view, "Collectives")
    assert [curve.name for curve in view.bandwidth.curves] == ["<b>A", "B", "Filed"]

    refocus(qtbot, window)
    view.table.selectRow(0)
    QTest.keyClick(view.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text().startswith("\t<b>A\tB\tFiled\nAll-reduce, 64 KiB\t")

    click_heading(view, 0)
    view = compared(qtbot, window)
    assert window.document is first and view.bandwidth.isVisible()
    click_heading(view, 2, on_arrow=True)
    choose(view.column_menu, "Make It the Baseline")
    window.close_page(window.pages[1])
    assert [own.design.name for own in window.comparison.columns] == ["Filed", "<b>A"]
    click_heading(compared(qtbot, window), 0)
    assert window.comparison.columns == [window.document, first]
    click(compared(qtbot, window).report_button)
    assert shown(qtbot, window, ReportDialog).designs.count() == 2


def test_long_titles_of_many_tabs_stay_unlike(window):
    for rate in (100, 200, 400, 800, 800):
        name = f"Hall B, 512 nodes at {rate} Gb/s, with storage, spares and a second plane"
        window.open_design(designer.Design(name=name), unsaved=False)
    texts = [window.tabs.tabText(n) for n in range(5)]
    assert len(set(texts)) == 5 and "200" in texts[1]
    assert window.tabs.tabRect(0).left() >= 0


def test_tabs_and_columns_come_back_but_not_discarded_work(qtbot, window, tmp_path):
    files = [tmp_path / f"{name}.json" for name in ("kept", "gone")]
    for path in files:
        designer.save(design_from_data(pair(name=path.stem)), path)
    window.files.open_sources(files)
    window.open_design(design_from_data(pair(name="Discarded")))
    window.open_design(design_from_data(pair(name="Template")), unsaved=False)
    window.show_page(window.pages[0])
    window.show_view("compare")
    window.commands["snapshot"].trigger()
    will_answer("Discard")
    window.close()
    files[1].unlink()

    again = MainWindow(COMMANDS)
    qtbot.addWidget(again)
    again.reopen_tabs()
    assert [page.document.title for page in again.pages] == ["kept.json", "Template"]
    assert (again.document.path, again.document.view.front) == (files[0], "compare")
    assert [own.design.name for own in again.comparison.columns] == ["kept", "Template", "kept"]
    assert "gone.json" in again.reopening_notice.text.text()
    assert not any(page.document.is_dirty for page in again.pages)


def test_tabs_are_kept_without_a_clean_quit_and_only_by_the_first_window(qtbot, window):
    window.reopen_tabs()
    window.open_design(design_from_data(pair(name="Template")), unsaved=False)
    window.tab_keeper.timer.timeout.emit()
    second = MainWindow(COMMANDS)
    qtbot.addWidget(second)
    second.reopen_tabs()
    assert not second.pages
    window.tab_keeper._lock.unlock()  # As when its process dies.
    second.reopen_tabs()
    assert [page.document.title for page in second.pages] == ["Template"]
