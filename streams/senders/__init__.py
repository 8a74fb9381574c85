"""Readings out as messages."""
