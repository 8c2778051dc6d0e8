"""The main window: tabs, docks, menus and files."""
