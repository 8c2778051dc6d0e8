"""What the user is told about a design, outside any dialog."""

from PySide6.QtCore import QObject, Signal


class Notices(QObject):
    told = Signal(str)
    refused = Signal(object)

    def tell(self, text: str) -> None:
        """Put a line in the status bar."""
        self.told.emit(text)

    def refuse(self, error: Exception) -> None:
        """Show why something was not done: an InputError, or a worker's unexpected one."""
        self.refused.emit(error)
