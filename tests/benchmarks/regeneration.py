"""Times regenerating an edited and placed cluster of 16,384 GPUs.

Run as `python -m tests.benchmarks.regeneration`. Times are the best CPU time of three runs.
"""

import designer
from tests.benchmarks.physical import timed

CHANGES = (
    (2040, {"nodes": 2048}),
    (1024, {"nodes": 2048}),
    (4, {"nodes": 2048}),
    (2048, {"nic_gbps": 800}),
)


def main():
    for nodes, changes in CHANGES:
        editor = designer.edit(designer.load("cluster", nodes=nodes))
        editor.swap("h100-sxm", "h200-sxm").fail("node[3]/gpu[0]")
        placed = designer.place(editor).design
        runs = [timed(lambda d=placed, c=changes: designer.regenerate(d, **c)) for _ in range(3)]
        print(f"{nodes:>5} nodes, {changes}: {min(ms for _, ms in runs):.0f} ms")


if __name__ == "__main__":
    main()
