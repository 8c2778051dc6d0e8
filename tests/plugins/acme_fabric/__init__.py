"""A plugin package with one of everything. docs/extending.md shows its modules."""
