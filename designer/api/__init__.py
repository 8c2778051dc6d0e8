"""One module for each command: its function, and the record that it returns."""
