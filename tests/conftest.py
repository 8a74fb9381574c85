import itertools
import logging
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from tests.support import SHARED, need

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "the folder of real data and reference values, ../shared, is absent")
    return SHARED


@pytest.fixture
def make_store(tmp_path):
    from loadkin.meters.store import Store

    numbers = itertools.count()

    def make(timezone="Europe/London", interval="30min", holidays=None):
        return Store.create(tmp_path / f"store{next(numbers)}", timezone, interval, holidays)

    return make


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capfd, caplog):
    """Runs the command in this process. `err` has its log lines and its error message."""
    from loadkin.cli import main

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["loadkin", *map(str, words)])
        capfd.readouterr()
        caplog.clear()
        code, message = 0, ""
        with caplog.at_level(logging.INFO, "loadkin"):
            try:
                main()
            except SystemExit as stop:
                code, message = (1, stop.code) if isinstance(stop.code, str) else (stop.code or 0, "")
        out, err = capfd.readouterr()
        return Outcome(code, out, "\n".join([*caplog.messages, err, message]).strip())

    return run
