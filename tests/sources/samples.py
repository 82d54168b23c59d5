"""Pings written as each kind of sender writes them, personal fields and all."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

import msgpack
import numpy as np
from google.transit.gtfs_realtime_pb2 import FeedMessage

from nextfix.blocks import Pings
from nextfix.reasons import Reason
from nextfix.sources.feeds import Decoder
from nextfix.sources.files import read_pings
from nextfix.sources.options import FeedOptions, Fields, FileOptions

START_MS = 1_772_352_000_000  # 2026-03-01T08:00:00Z
RECEIVED_MS = START_MS + 3_600_000
PHONE = "+15550100199"


class Record(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    offset: int = 0
    timestamp: int = RECEIVED_MS


class Fix(NamedTuple):
    vehicle: str = "cab-7"
    time_ms: int = START_MS + 2000
    lat: float = 39.9042
    lon: float = 116.4074
    speed: float = 10.0
    heading: float = 90.0


def iso(time_ms, timespec="seconds"):
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec=timespec)


def native(fix=Fix(), **changes):  # noqa: B008
    time = iso(fix.time_ms).replace("+00:00", "Z")
    place = {"lat": fix.lat, "lon": fix.lon, "speed": fix.speed, "heading": fix.heading}
    return {"vehicle": fix.vehicle, "time": time, **place, **changes}


def traccar(fix):
    time = iso(fix.time_ms, "milliseconds")
    received = iso(fix.time_ms + 5000, "milliseconds")
    attributes = {"sat": 9, "ignition": True, "distance": 98.4, "totalDistance": 51234.7}
    return {
        "position": {
            "id": 0,
            "attributes": attributes,
            "deviceId": 3,
            "protocol": "teltonika",
            "serverTime": received,
            "deviceTime": received,
            "fixTime": time,
            "outdated": False,
            "valid": True,
            "latitude": fix.lat,
            "longitude": fix.lon,
            "altitude": 44.0,
            "speed": round(fix.speed * 3600 / 1852, 5),
            "course": fix.heading,
            "address": "1 Sample Street",
            "accuracy": 0.0,
            "network": None,
        },
        "device": {
            "id": 3,
            "attributes": {},
            "groupId": 0,
            "name": "Sample van",
            "uniqueId": fix.vehicle,
            "status": "online",
            "lastUpdate": received,
            "positionId": 8812,
            "phone": PHONE,
            "model": None,
            "contact": None,
            "category": "van",
            "disabled": False,
            "expirationTime": None,
        },
    }


def owntracks(fix):
    return {
        "_type": "location",
        "acc": 5,
        "alt": 44,
        "batt": 81,
        "cog": round(fix.heading),
        "lat": fix.lat,
        "lon": fix.lon,
        "tid": "c7",
        "tst": fix.time_ms // 1000,
        "vel": round(fix.speed * 3.6),
        "SSID": PHONE,
    }


def geojson(fix):
    properties = native(fix)
    point = {"type": "Point", "coordinates": [properties.pop("lon"), properties.pop("lat"), 44.0]}
    return {"type": "Feature", "geometry": point, "properties": properties}


def connect(fix):
    payload = native(fix, time=fix.time_ms)
    kinds = {str: "string", int: "int64", float: "double"}
    fields = [{"type": kinds[type(v)], "optional": False, "field": k} for k, v in payload.items()]
    return {"schema": {"type": "struct", "fields": fields, "optional": False}, "payload": payload}


def nested(fix):
    gps = {"ns": str(fix.lat), "ew": str(fix.lon), "v": fix.speed, "dir": fix.heading}
    return {"unit": {"serial": fix.vehicle, "phone": PHONE}, "at": fix.time_ms, "gps": [gps]}


def gtfs(fixes, sent_s=START_MS // 1000 + 30):
    message = FeedMessage()
    message.header.gtfs_realtime_version = "2.0"
    message.header.timestamp = sent_s
    for number, fix in enumerate(fixes):
        report = message.entity.add(id=str(number)).vehicle
        report.vehicle.id = fix.vehicle
        report.position.latitude, report.position.longitude = fix.lat, fix.lon
        report.position.speed, report.position.bearing = fix.speed, fix.heading
        if fix.time_ms:
            report.timestamp = fix.time_ms // 1000
    return message


def as_json(document):
    return json.dumps(document, separators=(",", ":")).encode()


NESTED_FIELDS = Fields("unit.serial", "at", "gps.0.ns", "gps.0.ew", None, "gps.0.v", "gps.0.dir")
SENDERS = {
    "json": (FeedOptions(), lambda fix: as_json(native(fix))),
    "msgpack": (FeedOptions("msgpack"), lambda fix: msgpack.packb(native(fix))),
    "connect": (FeedOptions("connect"), lambda fix: as_json(connect(fix))),
    "geojson": (FeedOptions("geojson"), lambda fix: as_json(geojson(fix))),
    "owntracks": (FeedOptions("owntracks"), lambda fix: as_json(owntracks(fix))),
    "traccar": (FeedOptions("traccar"), lambda fix: as_json(traccar(fix))),
    "dotted paths": (FeedOptions(fields=NESTED_FIELDS), lambda fix: as_json(nested(fix))),
    "gtfs-rt": (FeedOptions("gtfs-rt"), lambda fix: gtfs([fix]).SerializeToString()),
}
"""The options that read each sender, and how it writes a fix."""


def records(values, **fields):
    """Dicts and lists are written as JSON."""
    values = [as_json(value) if isinstance(value, dict | list) else value for value in values]
    return [Record(value, offset=offset, **fields) for offset, value in enumerate(values)]


def decode(*values, **options):
    return Decoder(FeedOptions(**options)).decode(records(values))


def read(*paths, **options):
    return Pings.concat(list(read_pings(paths, FileOptions(**options))))


def labels(table):
    return [Reason(reason).label for reason in table.reason]


def rows(pings):
    """What was read, apart from where."""
    kept = {n: c for n, c in pings.columns().items() if n not in ("source_offset", "received_ms")}
    return [
        tuple(None if value != value else value for value in row)
        for row in zip(*map(np.ndarray.tolist, kept.values()), strict=True)
    ]
