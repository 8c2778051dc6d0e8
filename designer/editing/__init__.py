"""Turns what a person does to a drawing into edits. It needs the expansion, and no Qt."""
