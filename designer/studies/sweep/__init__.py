"""Many variants of a design: sweeps, limits, the cheapest designs and the best upgrades."""
