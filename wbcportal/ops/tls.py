"""TLS for waitress, which has none: asyncio ends it, and relays the bytes to a port that answers nobody else.

So one server, with one set of limits, serves both `up` and `up --lan`, and a phone that drops off the network in the
middle of a handshake or an upload holds no thread.
"""

import asyncio
import socket
import ssl
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress

from wbcportal.ops.network import HERE

CHUNK = 1 << 18


def serve(application: WSGIApplication, certificate: Path, *, host: str, port: int, **options: Any) -> None:
    """As `waitress.serve`. `host` may name several, with commas between."""
    peers: dict[str, str] = {}  # the client's address, by the port from which its bytes are relayed

    def relayed(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not (peer := peers.get(environ["REMOTE_PORT"])):
            start_response("403 Forbidden", [("Content-Length", "0")])
            return []
        return application(environ | {"REMOTE_ADDR": peer}, start_response)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not (peer := writer.get_extra_info("peername")):  # it has left already
            return
        with socket.socket() as inner, closing(writer), suppress(OSError):
            inner.setblocking(False)
            inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().sock_connect(inner, behind.getsockname())
            peers[own := str(inner.getsockname()[1])] = peer[0]
            try:
                await asyncio.gather(_inward(reader, inner), _outward(inner, writer))
            finally:
                del peers[own]

    async def run() -> None:
        async with await asyncio.start_server(relay, host.split(","), port, ssl=context, limit=CHUNK):
            await asyncio.to_thread(waitress.serve, relayed, sockets=[behind], url_scheme="https", **options)

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    behind = socket.create_server((HERE, 0))
    asyncio.run(run())


async def _inward(reader: asyncio.StreamReader, inner: socket.socket) -> None:
    """If waitress hangs up on a request that is too large, its answer still has to go out."""
    with suppress(OSError):
        while data := await reader.read(CHUNK):
            await asyncio.get_running_loop().sock_sendall(inner, data)
    with suppress(OSError):
        inner.shutdown(socket.SHUT_WR)


async def _outward(inner: socket.socket, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await asyncio.get_running_loop().sock_recv(inner, CHUNK):
            writer.write(data)
            await writer.drain()
