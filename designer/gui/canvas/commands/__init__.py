"""What the canvas's menu items and shortcuts do."""
