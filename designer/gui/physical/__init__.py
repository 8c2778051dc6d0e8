"""The physical view, and the dialogs for halls, prices, materials and cables."""
