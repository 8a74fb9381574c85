"""The web server that the service and the dashboard share."""

import asyncio
import signal
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from loadkin.errors import LoadkinError, SettingError, StoreError
from loadkin.meters.store import Store
from loadkin.settings.service import WebSettings
from loadkin.web.guard import guard, refusal
from loadkin.web.pages import add_routes

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
_DRAINING_SECONDS = 10


def application(store: Store, settings: WebSettings, kind: str | None = None) -> web.Application:
    """The pages and the routes that read, behind the guard."""

    async def describe(_: web.Request) -> web.Response:
        return web.json_response({"timezone": store.clock.timezone, "minutes": store.clock.minutes})

    app = web.Application(middlewares=[guard(settings), _errors])
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/v1/store", describe)
    add_routes(app, store, kind)
    return app


@asynccontextmanager
async def listening(app: web.Application, settings: WebSettings) -> AsyncIterator[str]:
    """Gives the URL. On the way out, requests under way may finish."""
    # An access log would hold meter IDs.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_DRAINING_SECONDS)
    tls = _tls(settings)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port, ssl_context=tls).start()
        except OSError as error:
            raise SettingError(f"Cannot listen on {settings.host} port {settings.port}: {error}") from None
        host, port = runner.addresses[0][:2]
        yield str(URL.build(scheme="https" if tls else "http", host=host, port=port))
    finally:
        await runner.cleanup()


def stop_signal() -> asyncio.Event:
    """Set by SIGINT or SIGTERM, where the running loop can have signals."""
    stop = asyncio.Event()
    with suppress(NotImplementedError, RuntimeError):
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StoreError as error:
        return refusal(503, str(error), {"Retry-After": "5"})
    except LoadkinError as error:
        return refusal(400, str(error))


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _tls(settings: WebSettings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SettingError(f"Cannot load --tls-cert and --tls-key: {error}") from None
    return context
