"""The six figures, worded and drawn for the results panel."""
