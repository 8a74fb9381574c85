"""Rows to runs, a block of whole meters at a time."""
