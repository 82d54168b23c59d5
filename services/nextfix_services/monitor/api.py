"""The JSON API, as docs/monitor.md describes it."""

import heapq
from collections.abc import Callable

import msgspec
import numpy as np
from aiohttp import web

from nextfix.geo import distance_m
from nextfix_services.monitor import answers, query
from nextfix_services.monitor.answers import Json, iso
from nextfix_services.monitor.state import State
from nextfix_services.monitor.summary import summary

MAX_FEATURES = 100_000
MAX_LISTED = 1000


def json_response(body: Json, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(body), status=status, content_type="application/json"
    )


class NoAnswer(Exception):
    """A 404 that says why."""

    def __init__(self, error: str, **details: object) -> None:
        self.body = {"error": error, **details}


class Api:
    def __init__(self, state: State, lag: Callable[[], int | None]) -> None:
        self._state = state
        self._lag = lag

    def routes(self) -> list[web.RouteDef]:
        vehicle = "/api/vehicles/{vehicle:[^/]+}"  # aiohttp's own pattern leaves out braces
        return [
            web.get("/api/summary", self.summary),
            web.get("/api/fleet", self.fleet),
            web.get("/api/nearest", self.nearest),
            web.get("/api/vehicles", self.search),
            web.get(vehicle, self.prediction),
            web.get(f"{vehicle}/position", self.position),
            web.get(f"{vehicle}/track", self.track),
        ]

    async def summary(self, request: web.Request) -> web.Response:
        return json_response(summary(self._state, self._lag()))

    async def fleet(self, request: web.Request) -> web.Response:
        outlook = self._state.outlook()
        time_ms = query.time_ms(request, outlook.now_ms)
        if time_ms == outlook.now_ms:
            positions = outlook.present()
        else:
            positions = outlook.positions(outlook.covering(time_ms), time_ms)
        positions = positions.within(query.box(request))
        shown = positions[: query.limit(request, MAX_FEATURES, MAX_FEATURES)]
        as_paths = query.choice(request, "geometry", "point", "path") == "path"
        response = json_response(
            {
                "type": "FeatureCollection",
                "time": iso(time_ms),
                "matched": len(positions),
                "features": answers.features(outlook, shown, as_paths),
            }
        )
        response.content_type = "application/geo+json"
        return response

    async def nearest(self, request: web.Request) -> web.Response:
        lat, lon = query.number(request, "lat", -90, 90), query.number(request, "lon", -180, 180)
        outlook = self._state.outlook()
        time_ms = query.time_ms(request, outlook.now_ms)
        positions = outlook.positions(outlook.covering(time_ms), time_ms)
        away_m = distance_m(np.array(lat), np.array(lon), positions.lat, positions.lon)
        rows = np.argsort(away_m)[: query.limit(request, 5, MAX_LISTED)]
        vehicles = [
            vehicle | {"distance_m": round(away_m[row])}
            for vehicle, row in zip(answers.located(outlook, positions[rows]), rows, strict=True)
        ]
        return json_response({"time": iso(time_ms), "vehicles": vehicles})

    async def search(self, request: web.Request) -> web.Response:
        text = request.query.get("q", "").casefold()
        found = [vehicle for vehicle in self._state.fleet.slots if text in vehicle.casefold()]
        shown = heapq.nsmallest(
            query.limit(request, 20, MAX_LISTED), found, key=lambda vehicle: (len(vehicle), vehicle)
        )
        return json_response({"matched": len(found), "vehicles": shown})

    async def prediction(self, request: web.Request) -> web.Response:
        return json_response(answers.newest_prediction(self._state.outlook(), self._slot(request)))

    async def position(self, request: web.Request) -> web.Response:
        slots, outlook = np.array([self._slot(request)]), self._state.outlook()
        as_of_ms = outlook.fleet.newest["time_ms"][slots]
        [from_ms], [until_ms] = as_of_ms.tolist(), outlook.path_end_ms(as_of_ms).tolist()
        time_ms = query.time_ms(request, max(outlook.now_ms, from_ms))
        if not from_ms <= time_ms <= until_ms:
            raise NoAnswer(
                f"the newest path does not reach {iso(time_ms)}",
                status="predicted" if outlook.is_live(slots)[0] else "silent",
                path_from=iso(from_ms),
                path_until=iso(until_ms),
            )
        [position] = answers.located(outlook, outlook.positions(slots, time_ms))
        return json_response(position | {"time": iso(time_ms)})

    async def track(self, request: web.Request) -> web.Response:
        fixes = answers.recent_track(self._state.fleet, self._slot(request))
        return json_response({"vehicle": request.match_info["vehicle"], "fixes": fixes})

    def _slot(self, request: web.Request) -> int:
        fleet, vehicle = self._state.fleet, request.match_info["vehicle"]
        slot = fleet.slots.get(vehicle)
        if slot is not None and fleet.state["predicted_at"][slot]:
            return slot
        if slot is not None and (rejection := answers.last_rejection(fleet, slot)):
            raise NoAnswer(
                f"its pings were rejected, the last one as {rejection['reason']}",
                vehicle=vehicle,
                status="rejected",
                last_rejected=rejection,
            )
        since = iso(self._state.remembers_since() * 1000)
        raise NoAnswer(
            f"no ping of it was seen since {since}",
            vehicle=vehicle,
            status="never_seen",
            remembers_since=since,
        )
