"""Results in the store: clusterings, segments and forecast runs."""
