"""Files of end times may close each date with 00:00, meaning 24:00."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from loadkin.meters.files.cells.stamps import Stamps
from loadkin.meters.files.cells.zones import EARLIEST
from loadkin.meters.files.rows import changes
from loadkin.meters.files.series.steps import LONGEST

_DAY = 86400


class Midnight:
    """Where a layout does not say, the rows beside a file's first 00:00 show which midnight it means."""

    def __init__(self, said: str | None) -> None:
        self.closes_day = None if said is None else said == "closes"
        self._before: list[int] = []

    def __call__(self, stamps: Stamps, meters: pa.Array | None) -> Stamps:
        if self.closes_day is False or stamps.in_utc is not False:
            return stamps
        midnight = (stamps.seconds % _DAY == 0) & (stamps.seconds > EARLIEST)
        if self.closes_day is None:
            rows = np.flatnonzero(changes(stamps.seconds) & (stamps.seconds > EARLIEST))
            place = int(midnight[rows].argmax()) if midnight.any() else len(rows)
            times = stamps.seconds[rows]
            self._before = list(dict.fromkeys([*self._before, *times[:place][-3:].tolist()]))[-2:]
            if place == len(rows):
                return stamps
            row = int(rows[place])
            opens_meter = (
                meters is not None
                and 0 < row < len(meters) - 1
                and meters[row - 1].as_py() != meters[row].as_py() == meters[row + 1].as_py()
            )
            beside = times[place + 1 : place + 3] if opens_meter or not self._before else self._before[::-1]
            steps = set(np.diff([times[place] + _DAY, *beside]).tolist())
            self.closes_day = len(steps) == 1 and abs(steps.pop()) <= LONGEST
        return replace(stamps, seconds=stamps.seconds + _DAY * midnight) if self.closes_day else stamps
