"""Reading a request's parameters. A bad one is a 400 that names it."""

import math
from datetime import UTC, datetime

from aiohttp import web

from nextfix_services.monitor.outlook import WORLD, Box

MAX_AHEAD_S = 86_400
_MS_FROM = 1e11  # as seconds this is the year 5138, and as milliseconds 1973
_LAST_MS = 250e12  # short of the year 10000


def number(
    request: web.Request, name: str, low: float, high: float, default: float | None = None
) -> float:
    if name not in request.query and default is not None:
        return default
    value = _float(request.query.get(name, ""))
    if not low <= value <= high:
        raise web.HTTPBadRequest(text=f"{name} must be a number from {low} to {high}")
    return value


def limit(request: web.Request, default: int, most: int) -> int:
    return int(number(request, "limit", 1, most, default))


def choice(request: web.Request, name: str, *options: str) -> str:
    """The first option is the default."""
    value = request.query.get(name, options[0])
    if value not in options:
        raise web.HTTPBadRequest(text=f"{name} must be {' or '.join(options)}")
    return value


def time_ms(request: web.Request, now_ms: int) -> int:
    """`time`, or `in_s` seconds after the fleet's present."""
    if "time" not in request.query:
        return now_ms + round(number(request, "in_s", 0, MAX_AHEAD_S, 0) * 1000)
    if "in_s" in request.query:
        raise web.HTTPBadRequest(text="give time or in_s, not both")
    text = request.query["time"]
    if 0 <= (epoch := _float(text)) < _LAST_MS:
        return round(epoch if epoch >= _MS_FROM else epoch * 1000)
    # The + of an offset arrives as a space unless it was escaped.
    date, separator, clock = text.partition("T")
    try:
        moment = datetime.fromisoformat(date + separator + clock.replace(" ", "+"))
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise web.HTTPBadRequest(
            text="time must be ISO 8601, or epoch seconds or milliseconds"
        ) from None
    return round(moment.timestamp() * 1000)


def box(request: web.Request) -> Box:
    if "bbox" not in request.query:
        return WORLD
    edges = [_float(edge) for edge in request.query["bbox"].split(",")]
    if len(edges) == 4:
        west, south, east, north = edges
        if -90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180:
            return west, south, east, north
    raise web.HTTPBadRequest(text="bbox must be WEST,SOUTH,EAST,NORTH in degrees")


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
