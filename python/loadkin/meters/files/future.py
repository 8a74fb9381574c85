"""Values that are dated too far ahead to have been measured. One such would move the day that is forecast."""

from datetime import UTC, datetime

import numpy as np

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Rows
from loadkin.meters.runs import now_micros


def without_future(rows: Rows, account: Account, seconds_ahead: int, *, drop: bool | None) -> Rows:
    """Blanks and zeros there only fill up a month or a year, and are dropped. Other values are refused.

    They may show that every date is misread. `drop` rejects them singly, and is None if no option does that.
    """
    latest = now_micros() // 10**6 + seconds_ahead
    if not len(rows) or rows["at"].max() <= latest:
        return rows
    ahead = rows["at"] > latest
    if not drop and (valued := ahead & (np.abs(rows["value"]) > 0)).any():
        row = int(valued.argmax())
        way_on = "" if drop is None else ", or give --drop-future to take only the other rows"
        raise InputError(
            f"{account.places([int(rows['line'][row])])} is dated in the future, at "
            f"{datetime.fromtimestamp(int(rows['at'][row]), UTC):%Y-%m-%dT%H:%MZ}. Check the year, and "
            f"how the dates are read (--day-first, --month-first, --time-format){way_on}."
        )
    return account.set_aside(rows, ahead, "dated in the future")
