"""Whether the window survives a long spell of random use, and whether its memory levels off.

Run: python -m tests.benchmarks.monkey [--steps 4000] [--rounds 8] [--as-large] [SEED...]
Each seed runs in a process of its own. After each round every tab is closed, and what is left is
counted. The status is 1 after any error, stale wrapper or crash.
"""

import argparse
import ctypes
import faulthandler
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

# What Qt says of an object that is gone, or is used from the wrong thread.
MISUSE = re.compile(
    r"deleted|destroyed|dangling|nullptr|another thread|different thread|QPainter|QBackingStore",
    re.IGNORECASE,
)
HEADINGS = ("steps", "seconds", "errors", "RSS MB", "QObjects", "wrappers", "dead")


def resident_MB():
    """Return what is resident once freed memory is handed back; 0 except on Linux."""
    statm = Path("/proc/self/statm")
    if not statm.exists():
        return 0
    ctypes.CDLL(None).malloc_trim(0)
    return int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 10**6


def watch_for_errors():
    """Print each new error of a slot, a finaliser, a worker or Qt, and return the set of them."""
    import logging

    from PySide6.QtCore import qInstallMessageHandler

    from designer.model.errors import InputError

    errors = set()

    def record(text):
        if text not in errors:
            errors.add(text)
            print(text, flush=True)

    def record_exception(_, error, __):
        if not isinstance(error, InputError):  # The window shows that one as a message.
            record("".join(traceback.format_exception(error)))

    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda entry: record(entry.getMessage())
    logging.getLogger("designer").addHandler(handler)
    sys.excepthook = record_exception
    sys.unraisablehook = lambda lost: record_exception(None, lost.exc_value, None)
    qInstallMessageHandler(lambda _, __, text: record(text) if MISUSE.search(text) else None)
    return errors


def use_window(home, seed, steps, rounds, as_large):
    for name in ("CONFIG", "DATA", "STATE", "CACHE"):
        os.environ[f"XDG_{name}_HOME"] = str(home / name.lower())
    os.environ["FABRIC_DESIGNER_CATALOG"] = str(home / "catalog")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    faulthandler.enable()
    from PySide6.QtWidgets import QApplication

    from designer.gui.shell.commands import COMMANDS
    from designer.gui.shell.window import MainWindow
    from designer.gui.work import background
    from designer.gui.work.tasks import helper_pool, solver_pool
    from tests.gui.leftovers import census, settle, stale_wrappers
    from tests.gui.monkey import Monkey

    if as_large:
        background.MAX_ROWS_AT_ONCE = 0
    (home / "files").mkdir()
    os.chdir(home / "files")
    application, errors = QApplication([]), watch_for_errors()
    window = MainWindow(COMMANDS)
    window.resize(1366, 768)
    window.show()
    monkey, started_s, counts = Monkey(window, Path.cwd(), seed), time.monotonic(), []
    print("".join(f"{heading:>10}" for heading in HEADINGS))
    for done in range(1, rounds + 1):
        monkey.run(steps // rounds)
        settle()
        errors.update(f"A stale {name}" for name in stale_wrappers())
        counts.append(census())
        line = [done * (steps // rounds), round(time.monotonic() - started_s), len(errors)]
        line += [resident_MB(), *(counted.total() for counted in counts[-1].values())]
        print("".join(f"{figure:>10,}" for figure in line), flush=True)
    for kind, last in counts[-1].items():
        print(f"More {kind} than at half time:", dict(last - counts[(rounds - 1) // 2][kind]))
    print("Steps in:", dict(monkey.seen.most_common()))
    print("Written:", *sorted(path.name for path in Path.cwd().glob("written-*")))
    print(*(error.strip().rpartition("\n")[2] for error in errors), sep="\n", flush=True)
    window.close()
    application.processEvents()
    for pool in (helper_pool(), solver_pool()):
        pool.shut_down()
    sys.exit(bool(errors))


def run_seed(seed, steps, rounds, as_large=False):
    """Return the exit status of one seed's process: negative for the signal that ended it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        arguments = Path(home).resolve(), seed, steps, rounds, as_large
        process = multiprocessing.get_context("spawn").Process(target=use_window, args=arguments)
        process.start()
        process.join()
    return process.exitcode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--steps", type=int, default=4000, help="for each seed")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--as-large", action="store_true", help="treat every design as a large one")
    options = parser.parse_args()
    statuses = []
    for seed in options.seeds:
        statuses.append(status := run_seed(seed, options.steps, options.rounds, options.as_large))
        ending = signal.Signals(-status).name if status < 0 else f"status {status}"
        print(f"Seed {seed} ended with {ending}.\n", flush=True)
    return any(statuses)


if __name__ == "__main__":
    sys.exit(main())
