"""Files and data frames to canonical readings."""
