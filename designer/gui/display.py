"""Says what to do when no window can be opened. Nothing here imports Qt."""

import ctypes
import os
import re
import sys

from designer.bundled import read_toml

_WITHOUT_A_WINDOW = "The commands need no window: see fabric-designer --help."


def _platform() -> str:
    """Return the Qt platform that will be tried, on a system where that can go wrong."""
    if sys.platform in ("win32", "darwin"):
        return "native"
    chosen = re.split("[:;]", os.environ.get("QT_QPA_PLATFORM", ""))[0]
    return chosen or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")


def no_display_advice() -> str | None:
    """Return what to do if there is plainly no display, else None."""
    if _platform() != "xcb" or os.environ.get("DISPLAY"):
        return None
    return (
        "There is no display to open the window on.\n"
        f"Run it on a desktop, or connect with ssh -X. {_WITHOUT_A_WINDOW}"
    )


def failure_advice(reason: str) -> str:
    """Return what to do now that Qt has failed to start. Qt itself may blame the wrong library."""
    platform = _platform()
    may_use_x11 = platform == "xcb" or (platform == "wayland" and "DISPLAY" in os.environ)
    linked = read_toml("system_libraries.toml")
    needed = {} if platform == "native" else linked["qt"] | (linked["x11"] if may_use_x11 else {})
    missing = {name: package for name, package in needed.items() if _is_missing(name)}
    if missing:
        return (
            f"The window needs system libraries that are missing: {', '.join(missing)}.\n"
            f"On Debian or Ubuntu: sudo apt-get install {' '.join(missing.values())}\n"
            f"On Fedora: sudo dnf install {' '.join(repr(f'{n}()(64bit)') for n in missing)}\n"
            f"{_WITHOUT_A_WINDOW}"
        )
    return (
        f"The window cannot be opened: {reason.strip()}\n"
        f"Check that a display is running and that DISPLAY names it. {_WITHOUT_A_WINDOW}"
    )


def _is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return library in str(error)  # Else it is there, and one that it needs is not.
    return False
