"""Local days: which are days off, where the sun stands, and when each is forecast."""
