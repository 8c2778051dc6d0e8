"""The one error that bad input raises."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from unicodedata import normalize

Place = Sequence[str | int]


class InputError(ValueError):
    """Bad input, told as file, place, cause and fix. Shown to the user without a traceback."""

    def __init__(self, cause: str, fix: str = "", place: str = "", file: str = "") -> None:
        super().__init__(cause, fix, place, file)
        self.cause, self.fix, self.place, self.file = cause, fix, place, file

    def in_file(self, file: object) -> "InputError":
        """Return the same error, naming `file` unless it names one already."""
        return InputError(self.cause, self.fix, self.place, self.file or str(file))

    def __str__(self) -> str:
        head = ": ".join(piece for piece in (self.file, self.place, self.cause) if piece)
        return f"{head}\n{self.fix}" if self.fix else head


@contextmanager
def naming_file(file: object) -> Iterator[None]:
    """Make bad input that is met inside name `file`, unless it names one already."""
    try:
        yield
    except InputError as error:
        raise error.in_file(file) from None


def place_text(place: Place) -> str:
    """Spell a path into a JSON document, such as `links[12].between[1]`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return "".join(steps).removeprefix(".")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is most likely a misspelling of."""
    by_folded = {_fold_case(choice): choice for choice in choices}
    matches = get_close_matches(_fold_case(word), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


def _fold_case(text: str) -> str:
    return normalize("NFKC", text).casefold()


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Word a fix for an unknown name: the nearest valid one, then `otherwise` (lower case)."""
    choices = list(choices)
    match = nearest(word, choices)
    if match is not None:
        return f'Use "{match}", or {otherwise}.' if otherwise else f'Use "{match}".'
    if choices and len(choices) <= 30:
        listed = f"Use one of {', '.join(choices)}"
        return f"{listed}; or {otherwise}." if otherwise else f"{listed}."
    return f"{otherwise[:1].upper()}{otherwise[1:]}." if otherwise else "Check the spelling."
