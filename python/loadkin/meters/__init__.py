"""Readings in one canonical form: the clock, the readers and the store."""
