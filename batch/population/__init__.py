"""Whose load is forecast, in which groups, and its sums."""
