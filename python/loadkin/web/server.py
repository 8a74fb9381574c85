"""The web server that the service and the dashboard share."""

import asyncio
import errno
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from loadkin.errors import LoadkinError, SettingError
from loadkin.meters.store import Store
from loadkin.settings.service import WebSettings
from loadkin.web import downloads, json_routes, pages
from loadkin.web.asking import VIEWS
from loadkin.web.display.html import template
from loadkin.web.failures import failure
from loadkin.web.guard import guard, refusal
from loadkin.web.limits import CONNECTIONS, IDLE_SECONDS, Connections, working
from loadkin.web.pages.frame import no_such_page
from loadkin.web.views.live import Views

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
_DRAINING_SECONDS = 10
_BACKLOG = 2048


def application(store: Store, settings: WebSettings) -> web.Application:
    """The pages and the routes that read, behind the guard."""
    app = web.Application(middlewares=[guard(settings), working, _errors])
    app[CONNECTIONS] = Connections()
    app.on_response_prepare.append(_add_headers)
    views = app[VIEWS] = Views(store)

    async def warm(_: web.Application) -> AsyncIterator[None]:
        template()
        async with views.kept_warm():
            yield

    app.cleanup_ctx.append(warm)
    app.add_routes([*pages.routes, *downloads.routes, *json_routes.routes])
    return app


@asynccontextmanager
async def listening(app: web.Application, settings: WebSettings) -> AsyncIterator[str]:
    """Gives the URL. On the way out, requests under way may finish."""
    # An access log would hold meter IDs.
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=_DRAINING_SECONDS, keepalive_timeout=IDLE_SECONDS
    )
    tls = _tls(settings)
    async with AsyncExitStack() as stack:
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        assert runner.server is not None
        try:
            listeners = [stack.enter_context(each) for each in _listeners(settings)]
        except OSError as error:
            raise SettingError(f"Cannot listen on {settings.host} port {settings.port}: {error}") from None
        for listener in listeners:
            await stack.enter_async_context(app[CONNECTIONS].accepting(listener, runner.server, tls))
        host, port = listeners[0].getsockname()[:2]
        yield str(URL.build(scheme="https" if tls else "http", host=host, port=port))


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
    except LoadkinError as error:
        status, sentence, headers = failure(error)
        return refusal(status, sentence, headers)
    except web.HTTPNotFound:
        # A page's links are relative, so they would lead nowhere from a deeper path.
        if request.path.count("/") == 1:
            return no_such_page(request)
        return refusal(404, "There is no such route. /openapi.json lists them.")
    except web.HTTPMethodNotAllowed as error:
        allowed = ", ".join(sorted(error.allowed_methods))
        return refusal(405, f"This route takes only {allowed}.", {"Allow": allowed})


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _listeners(settings: WebSettings) -> Iterator[socket.socket]:
    """A name may have an address for IPv4 and one for IPv6, and a machine may lack either."""
    failure, any_bound = OSError(), False
    found = socket.getaddrinfo(
        settings.host or None, settings.port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE
    )
    for family, *_, address in dict.fromkeys(found):
        try:
            yield socket.create_server(address, family=family, backlog=_BACKLOG)
            any_bound = True
        except OSError as error:
            if error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                raise
            failure = error
    if not any_bound:
        raise failure


def _tls(settings: WebSettings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SettingError(f"Cannot load --tls-cert and --tls-key: {error}") from None
    return context
