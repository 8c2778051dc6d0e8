"""What the window knows of an open design. No widget is in here."""
