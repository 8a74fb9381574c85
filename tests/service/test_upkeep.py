"""A running worker, and what happens to its store."""

import os
import resource
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from loadkin.api.upkeep import forget
from loadkin.meters.store.schemas.register import REGISTER
from loadkin.meters.store.schemas.service import REJECTED
from loadkin.streams.intake.rejects import delete_old_rows
from tests.loads import held
from tests.service.broker import wait_for
from tests.service.processes import encoded

DAY = {"meter_id": "A1", "timestamp": "2024-03-04T00:00:00Z", "kwh": [0.5] * 48}


def test_an_erased_meter_leaves_memory_and_is_not_stored_again(service):
    erased = DAY | {"meter_id": "Café-7"}
    broken = [
        encoded(erased)[:-1],
        erased | {"meter_id": "Cafe\u0301-7", "kwh": "x"},
        "Café-7,2024,1".encode(),
    ]
    service.post([DAY, erased, *broken])
    assert service.metric("loadkin_households") == 2
    forget(service.store, "Café-7")
    wait_for(lambda: service.metric("loadkin_households") == 0, "the state to be dropped")
    service.post([DAY, erased, *broken, b"of no meter"])
    assert service.metric("loadkin_households") == 1
    assert {meter for meter, _ in held(service.store.readings.snapshot())} == {"A1"}
    assert set(service.store.table(REJECTED).read()["message"]) == {"[erased]", "of no meter"}


def test_on_a_full_disk_it_refuses_fails_the_health_check_and_deletes_what_it_can(service):
    service.post([DAY])
    folder, name = (
        Path(service.store.location, "readings"),
        service.store.readings.snapshot().segments[0].path,
    )
    left_over = folder / (name[: -len(".parquet") - 4] + "0000.parquet")
    left_over.write_bytes(b"half a file")
    os.utime(left_over, (0, 0))
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    try:
        assert service.post([DAY]).status == service.ask("/healthz").status == 503
        assert service.metric("loadkin_healthy") == 0
        service.logged("Deleted 1 files")
    finally:
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert not left_over.exists()
    wait_for(lambda: service.ask("/healthz").status == 200, "health")


def test_a_damaged_register_refuses_only_its_own_messages(service):
    entry = {"meter_id": "A1", "feeder": "F1"}
    service.post([entry], "/v1/meters")
    (path,) = Path(service.store.location, REGISTER.name).glob("*.parquet")
    whole = path.read_bytes()
    path.write_bytes(whole[:50])
    try:
        assert service.post([entry | {"feeder": "F2"}], "/v1/meters").status == 503
        assert service.post([DAY]).status == 200
    finally:
        path.write_bytes(whole)


def test_rejected_messages_are_deleted_after_thirty_days(make_store):
    table, now = (store := make_store()).table(REJECTED), datetime.now(UTC)
    table.append(pl.DataFrame({"received_at": [now - timedelta(days=31), now], "message": ["old", "new"]}))
    delete_old_rows(store)
    assert table.read()["message"].to_list() == ["new"]
