"""The panels that dock around the canvas."""
