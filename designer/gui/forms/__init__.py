"""Forms built from the records of a design file."""
