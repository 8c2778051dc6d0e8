"""Small widgets that float over the canvas."""
