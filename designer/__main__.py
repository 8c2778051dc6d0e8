"""Chooses between the command line and the window."""

import sys

from designer.startup import (
    collect_garbage_rarely,
    compile_records_when_used,
    expand_wildcards,
    tune_process,
)

_INTERRUPTED = 130


def main() -> None:
    """Run a command if the arguments name one, else open the window."""
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    try:
        tune_process()
        sys.exit(_start(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _start(arguments: list[str]) -> int:
    from designer.cli.main import COMMANDS, is_for_window, run

    arguments = expand_wildcards(arguments)
    if is_for_window(arguments):
        from designer.gui.launch import launch

        return launch(arguments)
    collect_garbage_rarely()
    if arguments and arguments[0] in COMMANDS:
        compile_records_when_used()
    return run(arguments)


if __name__ == "__main__":
    main()
