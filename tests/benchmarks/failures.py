"""Times the ranking of every single failure: python -m tests.benchmarks.failures [NODES]"""

import sys
import time

import designer
from designer.fabric.expand import expand
from designer.solver.failures.ranking import rank_failures

if __name__ == "__main__":
    design = designer.load("cluster", nodes=int(sys.argv[1]) if sys.argv[1:] else 128)
    start = time.process_time()
    ranking = rank_failures(expand(design))
    seconds, failures = time.process_time() - start, sum(f.alike for f in ranking.failures)
    gpus, classes = ranking.healthy.usable_gpus, len(ranking.failures)
    print(f"{gpus:,} GPUs: {failures:,} failures in {classes} classes, {seconds:.1f} s of CPU")
