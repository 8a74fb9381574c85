"""Requests and clients that would take all of a worker's memory or connections."""

import asyncio
import gzip
import resource
import ssl
from contextlib import ExitStack

import pytest

from loadkin.settings.service import WebSettings
from loadkin.web import server
from loadkin.web.intake import MAX_BYTES
from tests.loads import held
from tests.service.broker import certificate, wait_for
from tests.service.processes import encoded

GOOD = {"meter_id": "A1", "timestamp": "2024-03-04T00:00:00Z", "kwh": 0.5}
HEAD = f"POST /v1/readings HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BYTES}\r\n\r\n".encode()
DESCRIPTORS = 256


@pytest.fixture(scope="module")
def service(service):
    resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    return service


def test_requests_past_the_limits_are_refused_whole(service):
    line, zipped = encoded(GOOD | {"meter_id": "refused"}), {"Content-Encoding": "gzip"}
    assert service.ask("/v1/readings", b"", {"Content-Length": MAX_BYTES + 1}).status == 413
    assert service.ask("/v1/readings", gzip.compress(line + b" " * MAX_BYTES, 1), zipped).status == 413
    assert service.ask("/v1/readings", line + b"\n" * 1_000_001).status == 413
    assert service.ask("/v1/readings", line, zipped).status == 400
    assert "refused" not in {meter for meter, _ in held(service.store.readings.snapshot())}


def test_stalled_uploads_give_way_to_others(service):
    with ExitStack() as stack:
        uploads = [stack.enter_context(service.connect()) for _ in range(4)]
        for upload in uploads:
            upload.sendall(HEAD + b" " * (MAX_BYTES - 1))
        wait_for(lambda: service.metric("loadkin_queued_bytes") == 4 * MAX_BYTES - 4, "a full queue")
        wait_for(lambda: service.post([GOOD]).status == 200, "room in the queue", 10)
        assert service.metric("loadkin_queued_bytes") == 3 * MAX_BYTES - 3
    wait_for(lambda: service.metric("loadkin_queued_bytes") == 0, "an empty queue")


@pytest.mark.parametrize("sent", [b"", HEAD[:30], HEAD + b"{"])
def test_more_silent_connections_than_descriptors_cost_no_commit(service, sent):
    with ExitStack() as stack:
        silent = []
        for _ in range(DESCRIPTORS + 30):
            silent.append(stack.enter_context(service.connect()))
            silent[-1].sendall(sent)
        assert service.post([GOOD]).status == 200
        assert silent[0].recv(12) in (b"", b"HTTP/1.1 400")
    assert service.metric("loadkin_commit_failures_total") == 0


@pytest.mark.parametrize("tls", [False, True])
def test_a_silent_connection_is_closed_in_time(make_store, monkeypatch, tmp_path, tls):
    for module in ("server", "limits"):
        monkeypatch.setattr(f"loadkin.web.{module}.IDLE_SECONDS", 1)
    cert, key = certificate(tmp_path) if tls else (None, None)
    settings = WebSettings(port=0, tls_cert=cert, tls_key=key)

    async def answers():
        async with server.listening(server.application(make_store(), settings), settings) as url:
            contexts = [None, ssl.create_default_context(cafile=cert)] if tls else [None]
            port = int(url.rpartition(":")[2])
            clients = [await asyncio.open_connection("127.0.0.1", port, ssl=each) for each in contexts]
            return [await asyncio.wait_for(reader.read(), 20) for reader, _ in clients]

    assert set(asyncio.run(answers())) == {b""}


def test_a_million_new_ids_are_stored_and_get_no_state(service):
    line = b'{"meter_id":"%x","timestamp":"2024-03-04T00:00Z","kwh":1}'
    answer = service.ask("/v1/readings", b"\n".join(line % number for number in range(1_000_000)))
    assert answer.json["accepted"] == 1_000_000
    assert service.metric("loadkin_households") == 0
    assert service.post([GOOD]).status == service.ask("/healthz").status == 200
