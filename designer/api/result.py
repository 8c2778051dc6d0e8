"""What every function of the API returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from designer.model.results import to_json_data
from designer.present.document import Block, Paragraph


class Result(ABC):
    """A command's answer. Its attributes are named as the keys of the command's JSON.

    A subclass is a `dataclass(frozen=True, eq=False, repr=False)`.
    """

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        data: dict[str, Any] = to_json_data(self)
        return data

    def to_rows(self) -> list[dict[str, Any]]:
        """Return the main table as flat dicts of unrounded values, as `pandas.DataFrame` takes."""
        return [dict(_flatten(to_json_data(record))) for record in self._records()]

    @abstractmethod
    def _records(self) -> Iterable[object]:
        """Return one dataclass or dict for each row."""

    @abstractmethod
    def _summary(self) -> str:
        """Return a few words for `repr`."""

    @abstractmethod
    def _blocks(self) -> Iterable[Block]:
        """Return what the terminal and a notebook show."""

    def _notes(self) -> Iterable[str]:
        """Return the warnings that the command prints on standard error."""
        return ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._summary()}>"

    def _repr_html_(self) -> str:
        from designer.present.notebook import to_html

        return to_html([*self._blocks(), *(Paragraph(n, tone="warning") for n in self._notes())])


def _flatten(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
