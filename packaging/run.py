"""Sets up `.venv` in this checkout if need be, then opens the window or runs the tests.

    python3 packaging/run.py [ARGUMENTS]        as fabric-designer [ARGUMENTS]
    python3 packaging/run.py test [ARGUMENTS]   as pytest [ARGUMENTS]
    python3 packaging/run.py install EXTRA...   only install, with these extras

It needs Python 3.11 or later and pip, and nothing else.
"""

import compileall
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)

# Without Qt's system libraries, pytest stops with a traceback before it runs any test.
QT_PROBE = """
from designer.gui.display import failure_advice
try:
    import PySide6.QtWidgets
except ImportError as error:
    raise SystemExit(failure_advice(str(error)))
"""


def install(extras: list[str]) -> None:
    """Install the pinned versions, unless that was done since they last changed."""
    pins = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    version = hashlib.sha256(pins + os.fsencode(ROOT)).hexdigest()
    stamps = [ENVIRONMENT / f"installed-{extra}" for extra in ("base", *extras)]
    if all(stamp.is_file() and stamp.read_text() == version for stamp in stamps):
        return
    print(f"Installing into {ENVIRONMENT}; this takes a minute or two, once.", file=sys.stderr)
    # Debian ships Python without the means to put pip in a venv, so the outer pip does the work.
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=False, symlinks=os.name != "nt")
    project = f".[{','.join(extras)}]" if extras else "."
    pip = [sys.executable, "-m", "pip", "--python", str(PYTHON), "--disable-pip-version-check"]
    command = [*pip, "install", "--quiet", "-c", "constraints.txt", "-e", project]
    if subprocess.call(
        command, cwd=ROOT, stdout=sys.stderr, env={"PIP_ROOT_USER_ACTION": "ignore", **os.environ}
    ):
        sys.exit("The installation failed; see pip's message above. It needs pip 22.3 or later.")
    compileall.compile_dir(ROOT / "designer", quiet=1)
    for stamp in stamps:
        stamp.write_text(version)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Fabric Designer needs Python 3.11 or later.")
    if arguments[:1] == ["install"]:
        install(arguments[1:])
        return 0
    if arguments[:1] == ["test"]:
        install(["test"])
        offscreen = {**os.environ, "QT_QPA_PLATFORM": "offscreen"}
        if subprocess.call([str(PYTHON), "-c", QT_PROBE], cwd=ROOT, env=offscreen):
            return 2
        pytest = [str(PYTHON), "-m", "pytest", "-n", "auto", "--maxprocesses", "4"]
        return subprocess.call([*pytest, *arguments[1:]], cwd=ROOT)
    install([])
    program = [str(PYTHON), "-m", "designer", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, program)  # So that a signal reaches the program itself.
    return subprocess.call(program)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
