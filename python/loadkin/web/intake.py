"""The routes of a live worker: messages in, metrics and health out."""

import asyncio
from functools import partial

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from loadkin.errors import LoadkinError
from loadkin.streams.intake.decoding import Batch, Decoder, Kind, Messages
from loadkin.streams.tables import REASONS
from loadkin.streams.worker import Worker
from loadkin.web.guard import refusal

MOST_BYTES, MOST_LINES = 64 << 20, 1_000_000
MOST_QUEUED_BYTES = 256 << 20
_UPLOAD_SECONDS = 300
_LISTED_ERRORS = 100
_TOO_LARGE = f"A request holds at most {MOST_BYTES >> 20} MiB and {MOST_LINES:,} lines: send it in parts."


def add_worker_routes(app: web.Application, worker: Worker) -> None:
    async def health(_: web.Request) -> web.Response:
        if problems := worker.metrics.health.problems:
            return web.json_response({"status": "failing", "problems": problems}, status=503)
        return web.json_response({"status": "ok"})

    door = _Door(worker)
    app.router.add_post("/v1/readings", partial(door.take, "readings"))
    app.router.add_post("/v1/weather", partial(door.take, "weather"))
    app.router.add_get("/metrics", make_aiohttp_handler(worker.metrics.registry))
    app.router.add_get("/healthz", health)


class _Door:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._queued = worker, 0
        self._decoding = asyncio.Semaphore(2)
        worker.metrics.queued_bytes.set_function(lambda: self._queued)

    async def take(self, kind: Kind, request: web.Request) -> web.Response:
        if (request.content_length or 0) > MOST_BYTES:
            return refusal(413, _TOO_LARGE)
        chunks, size, lines = [], 0, 0
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                async for chunk in request.content.iter_any():
                    chunks.append(chunk)
                    size, lines = size + len(chunk), lines + chunk.count(b"\n")
                    self._queued += len(chunk)
                    if size > MOST_BYTES or lines > MOST_LINES:
                        return refusal(413, _TOO_LARGE)
                    if self._queued > MOST_QUEUED_BYTES:
                        return refusal(429, "The queue is full: send it again.", {"Retry-After": "1"})
            async with self._decoding:
                messages, batch = await asyncio.to_thread(self._decode, kind, chunks)
            await self._worker.intake.submit(messages, batch)
        except TimeoutError:
            return refusal(408, f"A request must arrive within {_UPLOAD_SECONDS} seconds.")
        except (web.RequestPayloadError, ConnectionError):
            return refusal(400, "The request broke off or its encoding is damaged, so none of it was taken.")
        except LoadkinError as error:
            return refusal(503, f"Send it again. {error}", {"Retry-After": "5"})
        finally:
            self._queued -= size
        return web.json_response(_receipt(batch))

    def _decode(self, kind: Kind, chunks: list[bytes]) -> tuple[Messages, Batch]:
        with self._worker.metrics.step_seconds.labels("decode").time():
            messages = Messages.of_lines(kind, b"".join(chunks).split(b"\n"))
            chunks.clear()
            decoder = Decoder(self._worker.store.clock)
            decoder.add(messages)
            return messages, decoder.take()


def _receipt(batch: Batch) -> dict[str, object]:
    return {
        "accepted": sum(map(len, batch.accepted)),
        "rejected": sum(map(len, batch.rejects)),
        "readings": sum(runs.readings for runs in batch.runs) + sum(map(len, batch.temperatures)),
        "errors": [
            {"line": line, "reason": reason, "detail": REASONS[reason]}
            for rows in batch.rejects
            for line, reason in rows.select("offset", "reason").head(_LISTED_ERRORS).iter_rows()
        ],
    }
