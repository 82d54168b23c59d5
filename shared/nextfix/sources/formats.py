"""Where each JSON payload keeps the fields of a ping. A new payload is a new entry here."""

from collections.abc import Mapping
from dataclasses import dataclass

RECORD_KEY = "kafka:key"
RECORD_TIME = "kafka:timestamp"
FILE_NAME = "file:name"
GTFS_REALTIME = "gtfs-rt"

Paths = Mapping[str, tuple[str, ...]]
"""For each field, dotted paths to look in. The first that holds a value wins."""


@dataclass(frozen=True)
class Format:
    paths: Paths
    envelope: str = ""
    """The path under which a feed's own names are found."""
    speed_unit: str = "m/s"
    fix_if: tuple[str, str | bool] | None = None
    """A path and a value. A record with any other value there is not a fix."""
    collection: str | None = None
    """The member that lists many pings."""
    msgpack: bool = False


_PLAIN: Paths = {
    "vehicle": ("vehicle", "vehicle_id", "vehicleId", "device_id", "deviceId"),
    "time": ("time", "timestamp", "ts"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "longitude"),
    "occupied": ("occupied",),
    "speed": ("speed",),
    "heading": ("heading", "bearing"),
}


def _plain_under(envelope: str) -> Paths:
    return {field: tuple(envelope + name for name in names) for field, names in _PLAIN.items()}


_PROPERTIES = _plain_under("properties.")

FORMATS = {
    "json": Format(_PLAIN),
    "msgpack": Format(_PLAIN, msgpack=True),
    "connect": Format(_plain_under("payload."), envelope="payload."),
    "geojson": Format(
        {
            **_PROPERTIES,
            "vehicle": (*_PROPERTIES["vehicle"], "properties.id", "id", RECORD_KEY),
            "lon": ("geometry.coordinates.0",),
            "lat": ("geometry.coordinates.1",),
        },
        envelope="properties.",
        fix_if=("geometry.type", "Point"),
        collection="features",
    ),
    "owntracks": Format(
        {
            "vehicle": (RECORD_KEY, "topic"),
            "time": ("tst",),
            "lat": ("lat",),
            "lon": ("lon",),
            "speed": ("vel",),
            "heading": ("cog",),
        },
        speed_unit="km/h",
        fix_if=("_type", "location"),
    ),
    "traccar": Format(
        {
            "vehicle": ("device.uniqueId",),
            "time": ("position.fixTime",),
            "lat": ("position.latitude",),
            "lon": ("position.longitude",),
            "speed": ("position.speed",),
            "heading": ("position.course",),
        },
        speed_unit="knots",
        fix_if=("position.valid", True),
    ),
}

FEED_FORMATS = (*FORMATS, GTFS_REALTIME)
FILE_FORMATS = ("csv", "parquet", "gpx", *(name for name in FEED_FORMATS if name != "msgpack"))
