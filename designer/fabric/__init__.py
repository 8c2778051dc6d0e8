"""A design expanded to flat arrays, and what follows from its graph alone."""
