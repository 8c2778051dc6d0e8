"""What people edit: the Design, its catalog and edits, and reading and writing it."""
