"""Who may see positions."""

import hmac
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from nextfix.errors import NextfixError

OPEN_PATHS = ("/metrics", "/healthz", "/readyz")
"""These expose no position and no vehicle."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_exposure(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise NextfixError(
            f"on {host} the map and the API would show the fleet to others: "
            "set NEXTFIX_TOKEN or --token-file"
        )


def tile_origin(tiles: str | None) -> str:
    """The one other host that the map may talk to, as a content security policy names it."""
    if not tiles:
        return ""
    url = urlsplit(tiles)
    if url.scheme not in ("http", "https") or not url.netloc or "{z}" not in tiles:
        raise NextfixError("--tiles takes an address like https://HOST/{z}/{x}/{y}.png")
    return f"{url.scheme}://{url.netloc.replace('{s}', '*')}"


def guard(token: str | None) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in OPEN_PATHS:
            return await handler(request)
        if token and not hmac.compare_digest(_offered(request), token.encode()):
            raise web.HTTPUnauthorized(
                text="send the token as `Authorization: Bearer TOKEN`, or as a browser's password",
                headers={"WWW-Authenticate": 'Basic realm="nextfix", charset="UTF-8"'},
            )
        if not token and not _addressed_to_loopback(request):
            # Else any web page could read the fleet, by pointing its own name at 127.0.0.1.
            raise web.HTTPForbidden(text="without a token the monitor answers only to localhost")
        return await handler(request)

    return middleware


def _offered(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode(errors="replace")
    with suppress(ValueError):
        return b64decode(value).partition(b":")[2]  # Basic, with any user name
    return b""


def _addressed_to_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host)
    except ValueError:
        return False
