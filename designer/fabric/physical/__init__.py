"""Where things are, and what each link is made of: boxes, boards, racks, lengths and media."""
