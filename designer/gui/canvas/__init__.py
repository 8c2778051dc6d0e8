"""The canvas: where a design is drawn."""
