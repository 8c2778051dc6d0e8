"""Times `import` and `check --built` on an ibnetdiscover file of 16,384 adapters."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.formats.dumps import ibnetdiscover

HOSTS, RAILS, HALF = 2048, 8, 32
IMPORT_TARGET_S = 10


def three_tiers():
    """A non-blocking fat tree of 64-port switches: 512 leaves, 512 spines and 256 cores."""
    leaves = HOSTS * RAILS // HALF
    for host in range(HOSTS):
        for rail in range(RAILS):
            leaf = host // HALF * RAILS + rail
            yield f"n{host:04} mlx5_{rail}", 1, f"leaf{leaf}", host % HALF + 1, "4xNDR"
    for n in range(leaves):
        pod, place = divmod(n, HALF)
        for k in range(HALF):
            yield f"leaf{n}", HALF + 1 + k, f"spine{pod * HALF + k}", place + 1, "4xNDR"
            core, port = place * 8 + k // 4, pod * 4 + k % 4 + 1
            yield f"spine{n}", HALF + 1 + k, f"core{core}", port, "4xNDR"


def timed(*arguments):
    """Return a command's seconds on the clock and of CPU, start-up included."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    run = subprocess.run([sys.executable, "-m", "designer", *arguments], capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.returncode > 1:
        sys.exit(run.stderr.decode())
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return time.perf_counter() - start, cpu_s


def main():
    with tempfile.TemporaryDirectory() as name:
        dump, design, cables = Path(name, "ib.txt"), Path(name, "design.json"), list(three_tiers())
        dump.write_text(ibnetdiscover(cables))
        import_s, cpu_s = timed("import", dump, "-o", design)
        print(f"import: {import_s:.1f} s ({cpu_s:.1f} s of CPU); target {IMPORT_TARGET_S} s")
        dump.write_text(ibnetdiscover(cables[1:]))
        check_s, cpu_s = timed("check", design, "--built", dump)
        print(f"check --built, one cable missing: {check_s:.1f} s ({cpu_s:.1f} s of CPU)")
    return import_s > IMPORT_TARGET_S


if __name__ == "__main__":
    sys.exit(main())
