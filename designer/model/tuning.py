"""The collective library's constants, as a part or a link type carries them."""

from designer.model.base import Record


class PartTuning(Record):
    """How the collective library behaves on one generation of GPU, or through one CPU."""


class LinkTuning(Record):
    """How much of a link's nominal rate collectives get, and at what software delay."""
