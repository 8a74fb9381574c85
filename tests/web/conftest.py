from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED, REJECTED
from tests.loads import MONDAY, homes
from tests.runs.archive import forecast_days
from tests.web.stores import AWKWARD, FORMULA, add, renamed, serving


@pytest.fixture(scope="session")
def panel():
    """Five weeks over a clock change. The first meter is stuck, the second is late and the last is new."""
    made = renamed(homes(60, 35), AWKWARD)
    made.kwh[0, -100:] = 0.25
    made.kwh[1, -60:] = np.nan
    made.kwh[-1, :-48] = np.nan
    return made


@pytest.fixture(scope="session")
def store(tmp_path_factory, panel):
    made = Store.create(tmp_path_factory.mktemp("web") / "store", "Europe/London")
    add(made, panel)
    forecast_days(made, range(MONDAY + 24, MONDAY + 28))
    forecast_days(made, range(MONDAY + 28, MONDAY + 36))
    now = datetime.now(UTC)
    rejected = {
        "received_at": [now, now, now, now - timedelta(days=2)],
        "source": "http",
        "partition": 0,
        "offset": [1, 2, 3, 4],
        "reason": ["not_json", "not_json", "bad_time", "absurd"],
        "message": FORMULA,
    }
    made.table(REJECTED).append(pl.DataFrame(rejected))
    made.table(FEED).append(
        pl.DataFrame({"at": now, "late_seconds": [300, np.inf], "readings": [90, 10]}, strict=False)
    )
    return made


@pytest.fixture(scope="module")
def site(store):
    with serving(store) as running:
        yield running
