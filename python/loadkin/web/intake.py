"""The routes of a live worker: messages and requests for a run in, metrics and health out."""

import asyncio
from functools import partial

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from loadkin.batch.archive.runs import runs_frame
from loadkin.errors import LoadkinError, NotEnoughDataError, SettingError
from loadkin.streams.intake.decoding import Batch, Decoder
from loadkin.streams.intake.messages import KINDS, Kind, Messages
from loadkin.streams.intake.rejects import REASONS
from loadkin.streams.worker import Worker
from loadkin.web.asking import VIEWS
from loadkin.web.guard import refusal
from loadkin.web.limits import IDLE_SECONDS, UPLOAD_SECONDS, Uploads

MAX_BYTES, MAX_LINES = 64 << 20, 1_000_000
_LISTED_ERRORS = 100
_TOO_LARGE = f"A request holds at most {MAX_BYTES >> 20} MiB and {MAX_LINES:,} lines: send it in parts."
_TOO_SLOW = (
    f"The request stalled, so none of it was taken. It must arrive within {UPLOAD_SECONDS} seconds, with no "
    f"pause of {IDLE_SECONDS}, and briskly while the queue is full."
)


def add_worker_routes(app: web.Application, worker: Worker) -> None:
    async def health(_: web.Request) -> web.Response:
        if problems := worker.metrics.health.problems:
            return web.json_response({"status": "failing", "problems": problems}, status=503)
        return web.json_response({"status": "ok"})

    # Of several workers, most never show a page.
    app[VIEWS].wanted.clear()
    receiver = _Receiver(worker)
    for kind in KINDS:
        app.router.add_post(f"/v1/{kind}", partial(receiver.take, kind))
    app.router.add_post("/v1/forecasts", partial(_new_run, worker))
    app.router.add_get("/metrics", make_aiohttp_handler(worker.metrics.registry))
    app.router.add_get("/healthz", health)


async def _new_run(worker: Worker, request: web.Request) -> web.Response:
    # A day that was named in the wrong place must not get the forecast of another.
    if request.can_read_body or request.query.keys() - {"day"}:
        return refusal(400, "A request for a run has no body, and no parameter but ?day=.")
    try:
        saved = await worker.leader.forecast_now(request.query.get("day"))
    except (SettingError, NotEnoughDataError):
        raise
    except (LoadkinError, TimeoutError) as error:
        worker.metrics.failed("forecast", error)
        return refusal(503, "The forecast failed. The worker's log says why.", {"Retry-After": "5"})
    return web.json_response(text=runs_frame([saved.run]).write_ndjson(), status=201 if saved.new else 200)


class _Receiver:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._uploads = worker, Uploads()
        self._decoding = asyncio.Semaphore(2)
        worker.metrics.queued_bytes.set_function(lambda: self._uploads.size)

    async def take(self, kind: Kind, request: web.Request) -> web.Response:
        if (request.content_length or 0) > MAX_BYTES:
            return refusal(413, _TOO_LARGE)
        lines = 0
        try:
            with self._uploads.holding() as upload:
                while chunk := await self._uploads.receive(request, upload):
                    lines += chunk.count(b"\n")
                    if upload.size > MAX_BYTES or lines > MAX_LINES:
                        return refusal(413, _TOO_LARGE)
                    if not self._uploads.make_room():
                        return refusal(429, "The queue is full: send it again.", {"Retry-After": "1"})
                async with self._decoding:
                    messages, batch = await asyncio.to_thread(self._decode, kind, upload.chunks)
                await self._worker.source.submit(messages, batch)
        except TimeoutError:
            return refusal(408, _TOO_SLOW)
        except (web.RequestPayloadError, ConnectionError):
            return refusal(400, "The request broke off or its encoding is damaged, so none of it was taken.")
        except LoadkinError as error:
            return refusal(503, f"Send it again. {error}", {"Retry-After": "5"})
        return web.json_response(_receipt(batch))

    def _decode(self, kind: Kind, chunks: list[bytes]) -> tuple[Messages, Batch]:
        with self._worker.metrics.step_seconds.labels("decode").time():
            messages = Messages.of_lines(kind, b"".join(chunks))
            chunks.clear()
            decoder = Decoder(self._worker.store.clock, self._worker.source.max_bytes(kind))
            decoder.add(messages)
            return messages, decoder.take()


def _receipt(batch: Batch) -> dict[str, object]:
    return {
        "accepted": sum(len(places) for each in batch.accepted.values() for places in each),
        "rejected": sum(map(len, batch.rejects)),
        "readings": batch.values,
        "errors": [
            {"line": line, "reason": reason, "detail": detail or REASONS[reason]}
            for each in batch.rejects
            for line, reason, detail in each.rows.select("offset", "reason", "detail")
            .head(_LISTED_ERRORS)
            .rows()
        ],
    }
