"""What the window remembers between runs, and where."""

from pathlib import Path

from platformdirs import user_cache_path, user_config_path, user_state_path
from PySide6.QtCore import QSettings

_FOLDER = "fabric-designer"
_MAX_RECENT = 10


def settings() -> QSettings:
    return QSettings(str(user_config_path(_FOLDER) / "window.ini"), QSettings.Format.IniFormat)


def state_folder() -> Path:
    """Return the folder of the log and the autosaves."""
    return user_state_path(_FOLDER)


def cache_folder() -> Path:
    return user_cache_path(_FOLDER)


def recent_files() -> list[Path]:
    """Return the files last opened or saved, newest first."""
    names = settings().value("recent", [], list)
    return [Path(name) for name in names] if isinstance(names, list) else []


def remember_file(path: Path) -> None:
    paths = dict.fromkeys([path, *recent_files()])
    settings().setValue("recent", [str(path) for path in paths][:_MAX_RECENT])


def last_folder() -> Path:
    """Return the folder in which file dialogs start."""
    return next((path.parent for path in recent_files()), Path.cwd())
