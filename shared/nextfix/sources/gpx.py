"""The track points of a GPX file, streamed. Waypoints and routes are plans, not fixes."""

from collections.abc import Iterator
from itertools import islice
from typing import IO
from xml.etree import ElementTree

import numpy as np
import polars as pl

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.sources.formats import FILE_NAME
from nextfix.sources.limits import MAX_XML_DEPTH
from nextfix.sources.tables import Reading

_BATCH_POINTS = 100_000
_TRACK_NAME = "name"
_FIELD_OF = {"time": "time", "speed": "speed", "course": "heading"}


def read_gpx(stream: IO[bytes], reading: Reading) -> Iterator[Pings]:
    vehicle = reading.options.fields.vehicle or FILE_NAME
    if vehicle not in (FILE_NAME, _TRACK_NAME):
        raise NextfixError(f"in GPX, --vehicle-field is {_TRACK_NAME} (the track's) or {FILE_NAME}")
    reading.columns = {"vehicle": vehicle, "time": "time", "lat": "lat", "lon": "lon"}
    schema = dict.fromkeys(("vehicle", "lat", "lon", *_FIELD_OF.values()), pl.String)
    points, done = _points(stream), 0
    try:
        while batch := list(islice(points, _BATCH_POINTS)):
            yield reading.pings(
                pl.DataFrame(batch, schema).to_dict(), np.arange(len(batch)) + done + 1
            )
            done += len(batch)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise NextfixError(f"it is not well-formed XML: {error}") from error


def _points(stream: IO[bytes]) -> Iterator[dict[str, str | None]]:
    """ElementTree fetches no external entity, and its parser caps the growth of inner ones."""
    ancestors: list[ElementTree.Element] = []
    point: dict[str, str | None] = {}
    track = None
    for event, element in ElementTree.iterparse(stream, events=("start", "end")):
        tag = _local_name(element)
        if event == "start":
            ancestors.append(element)
            if len(ancestors) > MAX_XML_DEPTH:
                raise NextfixError(f"its elements are nested more than {MAX_XML_DEPTH} deep")
            if tag == "trk":
                track = None
            elif tag == "trkpt":
                point = {"vehicle": track, "lat": element.get("lat"), "lon": element.get("lon")}
            continue
        ancestors.pop()
        if tag == "trkpt":
            yield point
            point = {}
        elif tag in _FIELD_OF:
            point.setdefault(_FIELD_OF[tag], (element.text or "").strip())
        elif tag == _TRACK_NAME and ancestors and _local_name(ancestors[-1]) == "trk":
            track = (element.text or "").strip()
        if ancestors:
            del ancestors[-1][:]  # or the whole tree would stay in memory


def _local_name(element: ElementTree.Element) -> str:
    """GPX 1.0 and 1.1 differ in their namespace."""
    return element.tag.rpartition("}")[2]
