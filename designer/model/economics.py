"""What money is counted with."""

from designer.model.base import Record


class Economics(Record):
    """Prices and rates. Only the cost figure may depend on these."""
