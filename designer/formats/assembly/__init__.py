"""From descriptions to a Design: matches devices to parts, and infers what files leave out."""
