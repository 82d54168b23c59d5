"""The monitor's web server: health, metrics, the map's files, and the API."""

from collections.abc import Callable
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from nextfix_services import metrics
from nextfix_services.monitor import query
from nextfix_services.monitor.access import guard, tile_origin
from nextfix_services.monitor.api import Api, NoAnswer, json_response
from nextfix_services.monitor.collector import StateCollector
from nextfix_services.monitor.frame import frame
from nextfix_services.monitor.state import State

STATIC = Path(__file__).parent / "static"
WORKER_TIMEOUT = aiohttp.ClientTimeout(total=5)

Lag = Callable[[], int | None]
"""Reports that wait, or None while the monitor is out of touch with Kafka."""


def web_app(
    state: State,
    lag: Lag,
    worker_url: str | None = None,
    token: str | None = None,
    tiles: str | None = None,
) -> web.Application:
    headers = _safety_headers(tiles)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    app = web.Application(middlewares=[_errors_as_json, guard(token)])
    app.on_response_prepare.append(add_headers)
    app.add_routes(_operation_routes(state, lag, worker_url))
    app.add_routes(_map_routes(state, tiles))
    app.add_routes(Api(state, lag).routes())
    return app


def _operation_routes(state: State, lag: Lag, worker_url: str | None) -> list[web.RouteDef]:
    registry = CollectorRegistry()
    registry.register(StateCollector(state, lag))
    ProcessCollector(namespace="nextfix_monitor", registry=registry)

    async def from_worker(path: str) -> bytes:
        """A worker that fails makes the monitor fail the same request, a scrape included."""
        if worker_url is None:
            return b""
        try:
            async with aiohttp.request("GET", worker_url + path, timeout=WORKER_TIMEOUT) as answer:
                if answer.ok:
                    return await answer.read()
                cause = (await answer.text()).strip()
        except (aiohttp.ClientError, TimeoutError):
            cause = "the worker does not answer"
        raise web.HTTPServiceUnavailable(text=cause)

    async def scrape(request: web.Request) -> web.Response:
        body = await from_worker(request.path) + generate_latest(registry)
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

    async def healthy(request: web.Request) -> web.Response:
        await from_worker(request.path)
        return web.Response(text="ok\n")

    async def ready(request: web.Request) -> web.Response:
        if lag() is None:
            raise web.HTTPServiceUnavailable(text="the monitor is not reading its reports")
        return await healthy(request)

    return [web.get("/metrics", scrape), web.get("/healthz", healthy), web.get("/readyz", ready)]


def _map_routes(state: State, tiles: str | None) -> list[web.AbstractRouteDef]:
    async def page(request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def settings(request: web.Request) -> web.Response:
        return json_response({"tiles": tiles})

    async def vehicles(request: web.Request) -> web.Response:
        return web.Response(body=frame(state.outlook(), query.box(request)))

    return [
        web.get("/", page),
        web.get("/map/settings", settings),
        web.get("/map/frame", vehicles),
        web.static("/static", STATIC),
    ]


def _safety_headers(tiles: str | None) -> dict[str, str]:
    """The browser itself keeps the page from talking to any host but the chosen tile server."""
    images = f"'self' data: {tile_origin(tiles)}"
    return {
        "Content-Security-Policy": f"default-src 'self'; img-src {images}; base-uri 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "strict-origin",
        "Cache-Control": "no-store",
    }


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except NoAnswer as missing:
        return json_response(missing.body, 404)
    except web.HTTPError as error:
        response = json_response({"error": error.text}, error.status)
        response.headers.extend(
            (name, value) for name, value in error.headers.items() if name != "Content-Type"
        )
        return response
