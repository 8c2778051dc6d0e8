"""Words results as blocks of text and tables, which the terminal, window and reports render."""
