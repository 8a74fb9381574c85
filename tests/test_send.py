"""What `replay` refuses, and how it fails."""

import json
import socketserver
import threading
from contextlib import contextmanager

import pytest

from tests.service.processes import Service


@contextmanager
def answering(answer):
    """The URL of a server that gives every request the same bytes."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(answer)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def as_http(body):
    return b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(body).encode()


@pytest.fixture
def file(tmp_path):
    rows = [f"A,2024-07-01 {hour:02}:{minute:02},0.{hour + 1}" for hour in range(24) for minute in (0, 30)]
    (path := tmp_path / "local.csv").write_text("\n".join(["meter_id,timestamp,kwh", *rows]))
    return path


@pytest.mark.parametrize("option", [("--timezone", "UTC"), ("--interval", "1h")])
def test_a_clock_that_is_not_the_stores_is_refused(cli, make_store, file, option):
    store = make_store()
    with answering(as_http({"timezone": "Europe/London", "minutes": 30, "errors": [], "rejected": 0})) as url:
        for target in (("--store", store.location), ("--to", url)):
            done = cli("replay", file, *target, *option)
            assert done.code
            assert f"{option[0]} is {option[1]}, but the store" in done.err
    assert not store.readings.snapshot().span


def test_the_stores_own_clock_may_be_given(cli, make_store, file):
    store, options = make_store(), ["--timezone", "Europe/London", "--interval", "30 min", "--no-triggers"]
    assert cli("replay", file, "--store", store.location, *options).code == 0
    assert len(store.readings.snapshot().span) == 48


@pytest.mark.parametrize("answer", [b"220 ready\r\n", as_http({"status": "ok"}), as_http([])])
def test_another_kind_of_server_gives_a_message(cli, file, answer):
    with answering(answer) as url:
        assert "not that of a loadkin service" in cli("replay", file, "--to", url).err


def test_the_command_fails_if_the_service_rejects_a_message(cli, make_store, file):
    store = make_store()
    with file.open("a") as text:
        text.write(
            "".join(f"\nB,1985-07-0{day} 12:{minute},0.2" for day in (1, 2) for minute in ("00", "30"))
        )
    with Service(store, "--no-triggers") as service:
        done = cli("replay", file, "--to", service.url)
    assert done.code == 1
    assert "rejected 2 messages," in done.err
    assert done.err.count("before 1990") == 1
    assert store.readings.snapshot().latest().meters == ["A"]
