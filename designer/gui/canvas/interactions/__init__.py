"""What a drag does. The canvas holds at most one interaction, and Escape cancels it."""
