"""Puts a web app on a port, for the monitor and for a worker's health."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from nextfix.errors import NextfixError


@asynccontextmanager
async def serving(app: web.Application, host: str, port: int) -> AsyncIterator[str]:
    """Yield the server's URL. Port 0 takes a free one."""
    # No access log: addresses hold vehicles and positions.
    server = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await server.setup()
    try:
        try:
            await web.TCPSite(server, host, port).start()
        except OSError as error:
            raise port_refused(host, port, error) from error
        yield url(host, server.addresses[0][1])
    finally:
        await server.cleanup()


def url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def port_refused(host: str, port: int, error: OSError) -> NextfixError:
    return NextfixError(
        f"cannot serve on {url(host, port)}: {error.strerror}. "
        "Each process on a machine needs its own --http-port; 0 takes a free one"
    )
