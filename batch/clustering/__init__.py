"""Two-stage clustering of meters."""
