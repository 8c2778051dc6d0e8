"""Chooses between the command line and the window."""

import multiprocessing
import os
import sys


def main() -> None:
    """Run a command if the arguments name one, else open the window."""
    multiprocessing.freeze_support()
    # Our matrices are small or sparse: a pool of BLAS threads only slows start-up and the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from designer.cli.main import is_for_window, run

    arguments = sys.argv[1:]
    if is_for_window(arguments):
        from designer.gui.launch import launch

        sys.exit(launch(arguments))
    sys.exit(run(arguments))


if __name__ == "__main__":
    main()
