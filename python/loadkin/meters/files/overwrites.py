"""A guess about a file may fill gaps in a store, but it may not replace what is there."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadkin.arrays import Bools, Float32s
from loadkin.errors import InputError
from loadkin.meters.merge import paint
from loadkin.meters.panel import Readings
from loadkin.meters.runs import Runs

Guess = Literal["few", "length", "export", "import", "channels", "address", "clock"]
"""That the spacing of a few times, or of many, is their length; that one direction, or some channels, are
all the load; that a Green Button usage point with a stored meter's address is that meter; or that times
without a zone are on the store's clock."""

_TOGETHER = "Load is import less export, so give the files of both in one import, or give --overwrite."
_SPACING = (
    "Its readings in the files may each last until the next, or be corrections to shorter ones. "
    "Give --file-interval, the length of each."
)
_WHY: dict[Guess, str] = {
    "few": _SPACING,
    "length": _SPACING,
    "export": f"The files have only its export. {_TOGETHER}",
    "import": f"The files have only its import, and the store has export. {_TOGETHER}",
    "channels": "The files lack some of its channels, and the store has their sum. Give the files of all its "
    "channels in one import, or give --overwrite.",
    "address": "Most of them differ, and another home's file may have the same usage-point address. Give "
    "--meter ID to name this home, or --overwrite if the file is a correction.",
    "clock": "They are the stored ones at other times, so the files seem to keep another clock. Give "
    "--file-timezone or --stamps, or --overwrite if it is the stored times that are wrong.",
}


def refuse_overwrites(runs: Runs, guesses: dict[Guess, list[str]], stored: Readings) -> None:
    if runs.wraps_at is not None:
        return
    for guess, meters in guesses.items():
        for panel in stored.panels(runs.span.start, runs.span.stop, meters) if meters else ():
            held = _protected(panel.kwh, guess)
            if not held.any():
                continue
            rows = {meter: row for row, meter in enumerate(panel.meters)}
            given = np.full(panel.kwh.shape, np.nan, np.float32)
            paint(given, panel.first, runs, np.array([rows.get(each, -1) for each in runs.meters], np.int32))
            replaced = held & ~np.isnan(given) & ~np.isclose(given, panel.kwh)
            if guess == "address":
                shared = (held & ~np.isnan(given)).sum(axis=1, keepdims=True)
                replaced &= 2 * replaced.sum(axis=1, keepdims=True) > shared
            if guess == "clock":
                for row in np.flatnonzero(replaced.any(axis=1)):
                    replaced[row] &= _is_shifted(given[row], panel.kwh[row], 14 * 3600 // stored.clock.step)
            if replaced.any():
                row, slot = np.argwhere(replaced)[0]
                raise InputError(
                    f"The import would replace stored readings of meter {panel.meters[row]!r}, from "
                    f"{stored.clock.time(panel.first + int(slot)):%Y-%m-%dT%H:%MZ}. {_WHY[guess]}"
                )


def _is_shifted(given: Float32s, held: Float32s, most: int) -> bool:
    """Whether a meter's values are those that it holds up to `most` intervals earlier or later."""
    padded = np.pad(held, most, constant_values=np.nan)
    gaps = np.abs(sliding_window_view(padded, len(held)) - given)
    equal, known = (gaps < 1e-4).sum(axis=1), np.isfinite(gaps).sum(axis=1)
    fits = (known >= 12) & (equal >= 0.9 * known)
    # Values that are steady, or that rise steadily, match at many shifts by chance.
    return bool(fits.any()) and not fits[most] and len(np.unique(np.diff(given).round(4))) > 6


def _protected(kwh: Float32s, guess: Guess) -> Bools:
    """A meter that has only had one direction, or long readings, may be corrected by more of the same."""
    if guess in ("export", "import"):
        return kwh > 0 if guess == "export" else kwh < 0
    held: Bools = ~np.isnan(kwh)
    if guess == "length":
        # The parts of a reading that was split are equal.
        differs = kwh[:, 1:] != kwh[:, :-1]
        held[:, 1:] &= differs
        held[:, :-1] &= differs
    return held
