"""Saves an export as the name of its output asks: a text, a workbook or a folder of tables."""

from pathlib import Path

from designer.formats.writers.exported import Exported
from designer.model.errors import InputError
from designer.model.files import check_outputs, write_atomically
from designer.present.document import Listing


def save_export(exported: Exported, path: Path) -> bool:
    """Write an export, and say whether as its tables and not as its text."""
    suffix = path.suffix.lower()
    if exported.tables and suffix == ".xlsx":
        from designer.report.writers.workbook import write_lists

        lists = [Listing(own.name, own.headings, own.rows.__iter__) for own in exported.tables]
        write_atomically(path, write_lists(lists, path.stem))
    elif exported.is_folder and suffix != ".csv" and (path.is_dir() or not path.exists()):
        files = {path / f"{own.name}.csv": own for own in exported.tables}
        check_outputs(*files)
        try:
            path.mkdir(exist_ok=True)
        except OSError as error:
            cause = f"the folder cannot be made: {error.strerror}."
            raise InputError(cause, "Name one in a folder that exists.", file=str(path)) from None
        for file, table in files.items():
            write_atomically(file, table.to_csv())
    elif exported.is_folder and suffix != ".csv":
        fix = "Name a folder, or a .csv file for the last table alone."
        raise InputError("this is a file, and the export is several.", fix, file=str(path))
    else:
        write_atomically(path, exported.pieces())
        return False
    return True
