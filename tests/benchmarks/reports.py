"""Times whole report commands, start-up included: python -m tests.benchmarks.reports [SUFFIX]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pypdf import PdfReader

import designer

# Each with the most seconds that its PDF may take.
CASES = (
    ("dgx-h100", {}, 5),
    ("gb200-nvl72", {}, 30),
    ("dragonfly", {}, 30),
    ("cluster", {"nodes": 2048}, 30),
)
MAX_PAGES = 29


def measure(source, out):
    """Return the seconds by the clock, and those of the processor."""
    start, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "designer", "report", source, "-o", out]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def main(suffix=".pdf"):
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "design.json"), Path(folder, f"report{suffix}")
        for name, parameters, most_s in CASES:
            design = designer.load(name, **parameters)
            designer.save(design, source)
            clock_s, cpu_s = measure(source, out)
            line = f"{design.name}: {clock_s:.1f} s, {cpu_s:.1f} s of CPU"
            line += f", {out.stat().st_size / 1e6:.1f} MB"
            if suffix == ".pdf":
                pages = len(PdfReader(out).pages)
                missed = clock_s > most_s or pages > MAX_PAGES
                line += f", {pages} pages" + " (MISSED)" * missed
                misses += missed
            print(line)
    return misses


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
