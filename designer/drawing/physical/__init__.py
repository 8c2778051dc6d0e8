"""Boards, rack elevations and the floor, with heat maps, for the window and the reports."""
