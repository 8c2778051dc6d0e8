"""Solves each shipped system at full size: python -m tests.benchmarks.systems [--write] [NAME...]

Each must pass `check --strict` with a proved bisection, and have the figures of the gallery.
`--write` stores those figures in resources/headlines.json instead of comparing them.
"""

import json
import sys
import time

import designer
from designer.bundled import resource_root
from designer.topologies.listings import listings
from designer.topologies.registry import template
from tests.topologies.checks import headline_of, is_near


def main(arguments):
    path, failed = resource_root() / "headlines.json", False
    stored = json.loads(path.read_bytes())
    for name in [word for word in arguments if word != "--write"] or listings():
        start = time.process_time()
        design = designer.load(name)
        built = time.process_time()
        solution = designer.solve(design)
        solved = time.process_time()
        faults = [own.rule for own in solution.findings if own.severity != "info"]
        faults += [f"not checked: {own.reason}" for own in solution.not_checked]
        faults += [] if solution.bisection.exact else ["bisection not proved"]
        found = headline_of(solution)
        stored[name] = found.model_dump()
        if "--write" not in arguments and not is_near(template(name).headline, found):
            faults.append("the gallery has other figures")
        failed |= bool(faults)
        print(
            f"{name:20} {found.gpus:8,} GPUs {found.bisection_GBps:12,.0f} GB/s  CPU: build "
            f"{built - start:5.2f} s, solve {solved - built:5.2f} s  {', '.join(faults) or 'ok'}"
        )
    if "--write" in arguments:
        lines = (f'  "{name}": {json.dumps(stored[name])}' for name in listings() if name in stored)
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
