import subprocess
import sys

import pytest

import designer
from designer.gui.canvas.commands.table import COMMANDS as CANVAS_COMMANDS
from designer.gui.physical.view import COMMANDS as PHYSICAL_COMMANDS
from designer.gui.shell.commands import COMMANDS
from designer.model.edits import Edit, Put
from tests.gui.driving import press


def offered(window):
    return {(trail, action.text()) for trail, action in window.menus.available()}


@pytest.mark.parametrize("table", [COMMANDS, CANVAS_COMMANDS, PHYSICAL_COMMANDS])
def test_an_id_names_one_command(table):
    commands = {command for menu in table for _, command in menu.walk()}
    assert len({command.id for command in commands}) == len(commands)


def test_the_window_opens_without_its_heavy_views():
    code = "import sys, designer.gui.shell.commands; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = ("physical.view", "physical.sheets", "panels.sweep", "importing", "reporting")
    assert not {"pyqtgraph", *(f"designer.gui.{name}" for name in heavy)} & set(loaded)


def test_the_menus_offer_the_commands_of_the_view_in_front(window):
    fit, wire, rack = ("View", "Fit to View"), ("Design", "Wire…"), ("Arrange", "Add a Rack")
    watched = {fit, wire, rack, ("File", "Save"), ("Edit", "Delete Rows")}
    assert not offered(window) & watched
    window.open_design(designer.load("ring"), unsaved=False)
    for view, own in (
        ("physical", {fit, rack}),
        ("links", {("Edit", "Delete Rows")}),
        ("schematic", {fit, wire}),
    ):
        window.show_view(view)
        assert offered(window) & watched == {("File", "Save"), *own}


def test_undo_and_redo_name_the_edit_of_the_design_in_front(window):
    def history():
        return {text for _, text in offered(window) if text.startswith(("Undo", "Redo"))}

    document = window.open_design(designer.load("ring"), unsaved=False)
    document.apply(Edit("Rename", (Put(("name",), "mine"),)))
    assert window.commands["undo"].isEnabled() and history() == {"Undo Rename"}
    press(window, "Ctrl+Z")
    assert history() == {"Redo Rename"}
    window.open_design(designer.load("ring"), unsaved=False)
    assert not history()


def test_a_switch_shows_the_state_that_it_changes(window):
    window.open_design(designer.load("ring"), unsaved=False)
    canvas, dock = window.page.canvas, window.workspace.docks["inspector"]
    assert canvas.commands["snapping"].isChecked()
    canvas.commands["snapping"].trigger()
    assert not canvas.snaps
    dock.close()
    offered(window)
    assert not window.commands["toggle_inspector"].isChecked()
    window.commands["toggle_inspector"].trigger()
    assert dock.isVisible()
