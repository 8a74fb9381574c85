import shutil
import time
from datetime import timedelta
from pathlib import Path

import pytest

from loadkin.meters import runs


@pytest.fixture
def later(monkeypatch):
    """Moves on the clock by which readings are received, settled and expired."""
    ahead = [0]
    monkeypatch.setattr(runs, "time_ns", lambda: time.time_ns() + ahead[0])

    def move(**span):
        ahead[0] += int(timedelta(**span).total_seconds() * 10**9)

    return move


@pytest.fixture
def format_1(tmp_path_factory):
    """Unpacks the released store of format 1. What its tables held lies beside it, as Parquet."""

    def unpack():
        folder = tmp_path_factory.mktemp("released")
        shutil.unpack_archive(Path(__file__).with_name("formats") / "1.zip", folder)
        return folder / "store"

    return unpack
