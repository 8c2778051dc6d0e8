"""The analyses: one module or folder for each, computed from the expanded graph alone."""
