"""Arithmetic on whole numbers, which stays exact at any size."""


def ceil_div(total: int, each: int) -> int:
    """Return how many lots of `each` hold `total`."""
    return -(-total // each)
