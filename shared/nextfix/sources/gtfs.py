"""GTFS-Realtime: one protobuf message with the positions of a whole fleet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedMessage

from nextfix.reasons import Reason
from nextfix.sources.limits import MAX_RECORD_BYTES, MIN_PING_BYTES
from nextfix.sources.payloads import Beside, Rows
from nextfix.sources.values import scalar_column

_FIELDS = ("vehicle", "time", "lat", "lon", "speed", "heading")


class GtfsPayload:
    """`occupancy_status` says how full a bus is, not whether it is on a trip, and is left out."""

    speed_unit = "m/s"

    def read(
        self, values: Sequence[Any], beside: Beside, max_bytes: int = MAX_RECORD_BYTES
    ) -> Rows:
        rows: list[tuple[Any, ...]] = []
        faults, counts = [], []
        for value in values:
            found = _positions(value, max_bytes)
            faults.append(found if isinstance(found, Reason) else Reason.ACCEPTED)
            found = [(None,) * len(_FIELDS)] if isinstance(found, Reason) else found
            rows += found
            counts.append(len(found))
        origin = np.repeat(np.arange(len(values)), counts)
        fields = {
            name: scalar_column([row[i] for row in rows], name) for i, name in enumerate(_FIELDS)
        }
        return Rows(fields, np.array(faults, np.uint8)[origin], origin, {})


def _positions(value: bytes | None, max_bytes: int) -> list[tuple[Any, ...]] | Reason:
    if not value:
        return Reason.EMPTY
    if len(value) > max_bytes:
        return Reason.TOO_LARGE
    try:
        message = FeedMessage.FromString(value)
    except DecodeError:
        return Reason.MALFORMED
    # Protobuf takes almost any bytes for a message with unknown fields.
    if not message.HasField("header") or len(message.entity) * MIN_PING_BYTES > 2 * len(value):
        return Reason.MALFORMED
    sent_s = message.header.timestamp or None
    rows = [
        _position(entity, sent_s)
        for entity in message.entity
        if entity.HasField("vehicle") and not entity.is_deleted
    ]
    return rows or Reason.NOT_A_FIX


def _position(entity: Any, sent_s: int | None) -> tuple[Any, ...]:
    report = entity.vehicle
    vehicle = report.vehicle.id or report.vehicle.label or entity.id
    if isinstance(vehicle, bytes):  # as protobuf gives a string that is not UTF-8
        vehicle = vehicle.decode(errors="replace")
    place = report.position
    return (
        vehicle,
        report.timestamp or sent_s,
        place.latitude if place.HasField("latitude") else None,
        place.longitude if place.HasField("longitude") else None,
        place.speed if place.HasField("speed") else None,
        place.bearing if place.HasField("bearing") else None,
    )
