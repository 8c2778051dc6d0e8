"""Automatic layout, and a Qt-free scene that the canvas and the reports both paint."""
