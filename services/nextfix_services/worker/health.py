"""A worker's /metrics, /healthz and /readyz. None of them shows a vehicle or a position."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from nextfix.errors import NextfixError
from nextfix_services import metrics

Problems = Callable[[], list[str]]


@asynccontextmanager
async def serving_health(
    host: str, port: int, why_dead: Problems, why_unready: Problems
) -> AsyncIterator[str]:
    """Yield the server's URL. Port 0 takes a free one."""

    async def scrape(request: web.Request) -> web.Response:
        return web.Response(body=metrics.render(), headers={"Content-Type": metrics.CONTENT_TYPE})

    def probe(problems: Problems) -> Handler:
        async def answer(request: web.Request) -> web.Response:
            found = problems()
            return web.Response(
                text="\n".join(found or ["ok"]) + "\n", status=503 if found else 200
            )

        return answer

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    app.router.add_get("/healthz", probe(why_dead))
    app.router.add_get("/readyz", probe(why_unready))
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
