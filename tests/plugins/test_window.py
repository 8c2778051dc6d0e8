"""The window and its workers find plugins. It runs in a process of its own, as they load once."""

import json

SCRIPT = """
import json
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from designer.gui.shell.commands import COMMANDS
from designer.gui.shell.window import MainWindow

application = QApplication([])
window = MainWindow(COMMANDS)
window.show()
window.files.open_sources(["acme-board"])
results = window.document.results
results.solved.connect(application.exit)
QTimer.singleShot(100_000, application.exit)
application.exec()
seen = {
    "notice": window.plugin_notice.isVisible() and window.plugin_notice.text.text(),
    "gallery": [template.name for template in window.start_page.gallery.templates],
    "carbon": results.solution.results["carbon"] / results.solution.power.wall_w,
    "rules": [finding.rule for finding in results.solution.findings],
}
print(json.dumps(seen))
"""


def test_the_window_offers_plugins_solves_with_them_and_names_a_broken_one(site):
    site.add("rules", "no_import", "import acme_missing")
    site.add("rules", "hello", "HI = rule('hi', 'info')(lambda *_: [Issue((), 'Hi.', 'None.')])")
    seen = json.loads(site.python("-c", SCRIPT).out)
    assert 'plugin "no_import"' in seen["notice"] and "acme-board" in seen["gallery"]
    assert {"hi", "plugin-not-checked"} <= set(seen["rules"])
    assert round(seen["carbon"], 6) == 0.0004
