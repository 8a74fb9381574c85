"""What a meter ID is, whether it comes by file, by message or on the command line."""

import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

from loadkin.settings.checks import as_tuple

if TYPE_CHECKING:
    import polars as pl

MAX_ID_BYTES = 256


def normal_id(text: str) -> str:
    """Without padding, and in Unicode's composed form (NFC), so that IDs that look alike are one meter."""
    return unicodedata.normalize("NFC", text.strip())


def given_ids(meters: str | int | Iterable[str | int]) -> list[str]:
    """The distinct IDs that a Python caller means by one ID or several, normalised and sorted."""
    return sorted({normal_id(str(one)) for one in as_tuple(meters)})


def normal_ids(texts: "pl.Expr") -> "pl.Expr":
    """`normal_id` for a column."""
    return texts.str.strip_chars().str.normalize("NFC")


def id_problem(meter: str) -> str | None:
    """Why a normalised ID is refused, or None if it is valid."""
    if not meter:
        return "the meter ID is empty"
    if not meter.isprintable() and any(unicodedata.category(letter) in ("Cc", "Cs") for letter in meter):
        return "the meter ID holds a control character"
    if len(meter.encode()) > MAX_ID_BYTES:
        return f"the meter ID is longer than {MAX_ID_BYTES} bytes"
    return None
