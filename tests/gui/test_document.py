import pytest

import designer
from designer.editing.deleting import delete
from designer.gui.document import Document
from designer.model.edits import Edit, Put


@pytest.fixture
def document(qapp):
    return Document(designer.load("cluster", nodes=2))


def moved(x):
    return Edit("Move", (Put(("layout", "positions", "node[0]"), (x, 0)),))


def test_a_move_keeps_the_arrays_and_the_figures(qtbot, document):
    document.results.set_solution(designer.solve(document.design))
    links = document.fabric.links
    with qtbot.assertNotEmitted(document.fabric_changed):
        document.apply(moved(5))
        assert document.fabric.design is document.design
        document.undo_stack.undo()
    assert document.fabric.links is links and not document.results.is_stale


def test_a_bad_edit_is_refused_and_changes_nothing(qtbot, document):
    before = document.design
    with qtbot.waitSignal(document.notices.refused) as refusal:
        assert not document.apply(Edit("", (Put(("budgets", "max_power_w"), -1),)))
    assert "negative" in refusal.args[0].cause
    assert document.design is before and not document.is_dirty


def test_edits_with_one_merge_key_undo_together(document):
    before = document.design
    for x in range(3):
        document.apply(moved(x), merge="nudge")
    document.undo_stack.undo()
    assert document.design == before


def test_the_view_and_selection_leave_what_an_edit_removes(document):
    document.view.enter("node[1]")
    document.view.select(["node[1]/gpu[0]", "node[1]/gpu[1]"])
    document.view.set_edits_all_instances(False)
    document.apply(delete(document.view.level, ["node[1]/gpu[0]"]))
    assert document.view.selection.components == ("node[1]/gpu[1]",)
    assert len(document.fabric.gpus) == 15
    document.apply(delete(document.view.level.at_top(), ["node[1]"]))
    assert document.view.instance == "" and not document.view.selection


def test_the_view_and_results_are_in_step_before_anything_is_signalled(document):
    view, results, seen = document.view, document.results, []
    results.set_solution(designer.solve(document.design))
    view.enter("node[1]")
    view.select(["node[1]/gpu[0]"])
    for signal in (document.fabric_changed, view.level_changed, results.changed):
        signal.connect(
            lambda: seen.append((view.instance, view.selection.components, results.fresh("cost")))
        )
    document.apply(delete(view.level.at_top(), ["node[1]"]))
    assert seen == [("", (), None)] * 3
