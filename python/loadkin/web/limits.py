"""Limits on connections and uploads, so that clients which have gone quiet cannot crowd out the others."""

import asyncio
import resource
import socket
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler

IDLE_SECONDS = 30
"""How long a connection may be silent: before a request, within one, or while its answer waits to be read."""
UPLOAD_SECONDS = 300
MAX_QUEUED_BYTES = 256 << 20
_MAX_CONNECTIONS = 2048
# When room is short, an upload is stalled if it has not sent this much more within this time.
_PROGRESS_BYTES, _PROGRESS_SECONDS = 256 << 10, 1


class Connections:
    """At the limit, a new connection takes the place of the one that has kept the server waiting longest."""

    def __init__(self) -> None:
        self._sockets: dict[web.RequestHandler, socket.socket] = {}
        """In the order in which they were last heard from."""
        self._served: set[web.RequestHandler] = set()
        self._handshakes: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def accepting(
        self, listener: socket.socket, server: web.Server, tls: ssl.SSLContext | None
    ) -> AsyncIterator[None]:
        listener.setblocking(False)
        task = asyncio.create_task(self._accept(listener, server, tls))
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    def heard(self, request: web.Request, *, served: bool) -> None:
        """`served` is true while the client waits for the server, and false while it is the other way."""
        if (connection := self._sockets.pop(request.protocol, None)) is not None:
            self._sockets[request.protocol] = connection
        (self._served.add if served else self._served.discard)(request.protocol)

    async def _accept(self, listener: socket.socket, server: web.Server, tls: ssl.SSLContext | None) -> None:
        # asyncio's own server has no limit, and hides a connection until its TLS handshake is over.
        while True:
            while not self._make_room():
                await asyncio.sleep(0.05)
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.1)
                continue
            self._sockets[handler := server()] = connection
            self._handshakes.add(task := asyncio.create_task(_hand_over(connection, handler, tls)))
            task.add_done_callback(self._handshakes.discard)
            await asyncio.sleep(0)

    def _make_room(self) -> bool:
        """False if the server is at work on every connection. New ones then wait in the system's queue."""
        # Each connection takes a file descriptor, and the store must still find some for its commits.
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        limit = _MAX_CONNECTIONS if descriptors < 0 else min(descriptors // 2, _MAX_CONNECTIONS)
        if len(self._sockets) >= limit:
            self._sockets = {handler: each for handler, each in self._sockets.items() if each.fileno() >= 0}
        if len(self._sockets) < limit:
            return True
        for handler in self._sockets:
            if handler not in self._served or handler.writing_paused:
                with suppress(OSError):
                    self._sockets.pop(handler).shutdown(socket.SHUT_RDWR)
                return True
        return False


CONNECTIONS = web.AppKey("connections", Connections)


@web.middleware
async def working(request: web.Request, handler: Handler) -> web.StreamResponse:
    request.app[CONNECTIONS].heard(request, served=True)
    try:
        return await handler(request)
    finally:
        request.app[CONNECTIONS].heard(request, served=False)


async def _hand_over(
    connection: socket.socket, handler: web.RequestHandler, tls: ssl.SSLContext | None
) -> None:
    try:
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            # The system then closes a connection whose client has stopped reading.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * IDLE_SECONDS)
        await asyncio.get_running_loop().connect_accepted_socket(
            lambda: handler, connection, ssl=tls, ssl_handshake_timeout=IDLE_SECONDS if tls else None
        )
    except OSError:
        connection.close()


@dataclass(eq=False)
class Upload:
    """A request's body, from its first byte until it is committed."""

    chunks: list[bytes] = field(default_factory=list)
    size: int = 0
    began: float = field(default_factory=time.monotonic)
    progressed: float = field(default_factory=time.monotonic)
    timeout: asyncio.Timeout | None = None
    """Set while more is awaited."""


class Uploads:
    """The memory that request bodies may take together."""

    def __init__(self) -> None:
        self._held: set[Upload] = set()
        self.size = 0

    @contextmanager
    def holding(self) -> Iterator[Upload]:
        self._held.add(upload := Upload())
        try:
            yield upload
        finally:
            self._release(upload)

    async def receive(self, request: web.Request, upload: Upload) -> bytes:
        """The next part of the body, which is empty at its end. Raises TimeoutError if it has stalled."""
        request.app[CONNECTIONS].heard(request, served=False)
        try:
            left = upload.began + UPLOAD_SECONDS - time.monotonic()
            async with asyncio.timeout(min(IDLE_SECONDS, left)) as upload.timeout:
                chunk = await request.content.readany()
        finally:
            upload.timeout = None
        if upload not in self._held:
            raise TimeoutError
        request.app[CONNECTIONS].heard(request, served=True)
        if (upload.size + len(chunk)) // _PROGRESS_BYTES > upload.size // _PROGRESS_BYTES:
            upload.progressed = time.monotonic()
        upload.chunks.append(chunk)
        upload.size += len(chunk)
        self.size += len(chunk)
        return chunk

    def make_room(self) -> bool:
        """Gives up stalled uploads, the largest first, until the rest fit. False if they still do not."""
        if self.size > MAX_QUEUED_BYTES:
            for upload in sorted(self._held, key=lambda each: -each.size):
                stalled = time.monotonic() - upload.progressed > _PROGRESS_SECONDS
                if (
                    self.size > MAX_QUEUED_BYTES
                    and stalled
                    and upload.timeout
                    and not upload.timeout.expired()
                ):
                    upload.timeout.reschedule(0)
                    self._release(upload)
        return self.size <= MAX_QUEUED_BYTES

    def _release(self, upload: Upload) -> None:
        if upload in self._held:
            self._held.remove(upload)
            self.size -= upload.size
