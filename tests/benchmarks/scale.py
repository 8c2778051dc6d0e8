"""Times solves, commands and the window beside a release: `python -m tests.benchmarks.scale`.

Every figure comes from a fresh process. The release is taken from git into a scratch folder, and
runs on the same packages. The exit code is 1 if a target is missed.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from functools import cache
from io import BytesIO
from pathlib import Path

from tests.benchmarks.solves import DESIGNS, peak_MB

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "6b40883"
PATIENCE_S = 120
WINDOW_NODES = 16_384
# Too large for the release.
OURS_ALONE = {"1048576"}
# Each command's arguments, how often to run it, and its targets in seconds and MB.
COMMANDS = {
    "faults": ("faults tapered-24k", 1, 8, 1000),
    "graphml": ("export tapered-24k --to graphml -o out.graphml", 1, 8, 1000),
    "hall": ("hall dgx-h100 --mw 1000", 1, 20, math.inf),
    "solve": ("solve dgx-h100", 9, 0.6, math.inf),
}


class Checkout:
    """Runs the code in one folder."""

    def __init__(self, folder, scratch, cpu_time):
        self._scratch, self._cpu_time = scratch, cpu_time
        self._environment = os.environ | {
            "PYTHONPATH": str(folder),
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
            "OPENBLAS_NUM_THREADS": "1",  # As the program itself sets.
        }
        self.solves = cache(self._solves)
        # Compiles the bytecode, as installing does.
        self._output("-m", "compileall", "-q", folder / "designer")
        self._output("-m", "designer", "solve", "dgx-h100")

    def _start(self, arguments, **streams):
        command = [sys.executable, "-P", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self._scratch, env=self._environment, **streams)

    def _output(self, *arguments):
        process = self._start(arguments, stdout=subprocess.PIPE, text=True)
        text = process.communicate()[0]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return text

    def _solves(self, name):
        clock = "process_time" if self._cpu_time else "perf_counter"
        return json.loads(self._output(Path(__file__).with_name("solves.py"), name, clock))

    def command(self, line, runs):
        """Return the seconds and MB of the median run. One that is stopped takes inf."""
        return sorted(self._run(line) for _ in range(runs))[runs // 2]

    def _run(self, line):
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self._start(["-m", "designer", *line.split()], **quiet)
        (limit := threading.Timer(PATIENCE_S, process.kill)).start()
        _, status, usage = os.wait4(process.pid, 0)
        clock_s, process.returncode = (
            time.perf_counter() - started,
            os.waitstatus_to_exitcode(status),
        )
        limit.cancel()
        if process.returncode > 0:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        taken_s = usage.ru_utime + usage.ru_stime if self._cpu_time else clock_s
        return math.inf if process.returncode else taken_s, peak_MB(usage)

    def window(self, *arguments):
        return self._output("-m", "tests.benchmarks.window", *arguments)


def amount(value, unit):
    if value is None:
        return ""
    if math.isinf(value):
        return f"over {PATIENCE_S} s"
    value, unit = (1e3 * value, "ms") if unit == "s" and value < 1 else (value, unit)
    return f"{value:,.{2 if value < 10 and unit == 's' else int(value < 100)}f} {unit}"


def targets(release, ours, wanted):
    """Yield each target: the work, its unit, the release's figure, ours and the limit."""

    def solve(work, name, kind, unit, limit=None, share=None):
        if wanted(name):
            theirs = None if name in OURS_ALONE else release.solves(name)[kind][unit]
            yield work, unit, theirs, ours.solves(name)[kind][unit], limit or share * theirs

    yield from solve("All figures, 72 GPUs", "72", "cable", "s", limit=0.012)
    yield from solve("Cold, 16,384 GPUs", "16384", "cold", "s", share=1 / 3)
    yield from solve("Cold, 131,072 GPUs", "131072", "cold", "s", share=1 / 3)
    yield from solve("Its memory", "131072", "cold", "MB", share=1 / 2)
    yield from solve("After failing a cable, 16,384 GPUs", "16384", "cable", "s", share=1 / 10)
    yield from solve("After failing a cable, 131,072 GPUs", "131072", "cable", "s", share=1 / 10)
    yield from solve("Cold, 1,048,576 GPUs", "1048576", "cold", "s", limit=10)
    yield from solve("Its memory", "1048576", "cold", "MB", limit=4000)
    for name, (line, runs, limit_s, limit_MB) in COMMANDS.items():
        if wanted(name):
            (old_s, old_MB), (new_s, new_MB) = release.command(line, runs), ours.command(line, runs)
            yield f"`{line.partition(' -o ')[0]}`", "s", old_s, new_s, limit_s
            if math.isfinite(limit_MB):
                yield "Its memory", "MB", old_MB, new_MB, limit_MB
    if wanted("window"):
        # The release's own benchmark prints a table, in which an edit is a pause too.
        pauses = re.findall(r"(?:stall|redraw) +([\d,]+)", release.window(WINDOW_NODES))
        old_ms = max(float(pause.replace(",", "")) for pause in pauses)
        new_ms = max(json.loads(ours.window("--json")).values())
        yield "Longest pause of the window, 131,072 GPUs", "s", old_ms / 1e3, new_ms / 1e3, 0.033


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_designs(ours, names, with_stages):
    print_row("Design", "GPUs", "Cold", "Memory", "Cable", "Memory", "Inlet", "Bisection")
    print("|---" + "|--:" * 6 + "|---|")
    for name in names:
        found = ours.solves(name)
        cells = [
            amount(found[kind][unit], unit) for kind in ("cold", "cable") for unit in ("s", "MB")
        ]
        proof = f"within {found['gap']:.1%}" if found["gap"] else "exact"
        print_row(name, f"{found['gpus']:,}", *cells, amount(found["inlet"]["s"], "s"), proof)
        for kind in ("cold", "cable", "inlet") if with_stages else ():
            stages = (f"{name} {1e3 * s:,.1f}" for name, s in found[kind]["stages_s"].items())
            print(f"|   {kind}, in ms: {', '.join(stages)}")


def main(scratch):
    cases = [*DESIGNS, *COMMANDS, "window"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(cases)}")
    parser.add_argument("--stages", action="store_true", help="show the time of each analysis")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"there is no case named {min(unknown)}")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        parser.error(f"it needs a clone of the repository that has commit {RELEASE}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(scratch / RELEASE)
    release, ours = (Checkout(at, scratch, options.cpu_time) for at in (scratch / RELEASE, ROOT))
    wanted, missed = (options.cases or cases).__contains__, False
    print_row("Work", f"Release {RELEASE}", "This version", "Target", "")
    print("|---|--:|--:|--:|---|")
    for work, unit, *figures in targets(release, ours, wanted):
        missed |= (is_over := figures[1] > figures[2])
        print_row(
            work, *(amount(figure, unit) for figure in figures), "missed" if is_over else "met"
        )
    print()
    print_designs(ours, filter(wanted, DESIGNS), options.stages)
    return int(missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
