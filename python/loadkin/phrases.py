"""Counts and lists as messages give them."""

from collections.abc import Collection
from itertools import islice


def count(many: int, noun: str) -> str:
    """`1 meter`, or `1,200 meters`."""
    return f"{many:,} {noun}" if many == 1 or noun == "series" else f"{many:,} {noun}s"


def first_few(names: Collection[object], most: int = 5, *, quoted: bool = False) -> str:
    """`a, b and 7 more`, so that a list is never cut short without saying so."""
    shown = ", ".join(map(repr if quoted else str, islice(names, most)))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
