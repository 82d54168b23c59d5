"""A worker's /metrics, /healthz and /readyz. None of them shows a vehicle or a position."""

from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from nextfix_services import metrics

Problems = Callable[[], list[str]]


def health_app(why_dead: Problems, why_unready: Problems) -> web.Application:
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
    return app
