"""Works out from sample records which format a feed has, and where its fields are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from nextfix.errors import NextfixError
from nextfix.sources.documents import PARSE_ERRORS, parse_leniently
from nextfix.sources.formats import FILE_NAME, FORMATS, GTFS_REALTIME, RECORD_KEY
from nextfix.sources.limits import MAX_RECORD_BYTES
from nextfix.sources.names import recognise, usual_field
from nextfix.sources.options import FeedOptions, Fields

_SAMPLE = 200
_MAX_DEPTH, _MAX_PATHS = 8, 200
# The keys that give a format away.
_MARKS = {
    "connect": {"schema", "payload"},
    "traccar": {"position.fixTime"},
    "owntracks": {"_type"},
    "geojson": {"type", "geometry"},
}
_GTFS_HEADER = re.compile(rb"\n.\n.[12]\.[0-9]", re.DOTALL)  # its version, such as 2.0


def sample_documents(values: Sequence[Any], is_msgpack: bool) -> list[dict[Any, Any]]:
    """The first pings of the values, each as a dict."""
    documents: list[dict[Any, Any]] = []
    for value in islice(filter(None, values), _SAMPLE):
        with suppress(*PARSE_ERRORS):
            found = parse_leniently(value, is_msgpack) if len(value) <= MAX_RECORD_BYTES else []
            found = found.get("features", [found]) if isinstance(found, dict) else found
            documents += [member for member in found[:_SAMPLE] if isinstance(member, dict)]
        if len(documents) >= _SAMPLE:
            break
    return documents


def guess_format(values: Sequence[Any]) -> str | None:
    if documents := sample_documents(values, is_msgpack=False):
        kinds = Counter(_format_of(document) for document in documents)
        return kinds.most_common(1)[0][0]
    binary = [value for value in values if isinstance(value, bytes)]
    if any(map(_GTFS_HEADER.match, binary)):
        return GTFS_REALTIME
    return "msgpack" if sample_documents(binary, is_msgpack=True) else None


def understand(values: Sequence[Any], options: FeedOptions, has_keys: bool = False) -> FeedOptions:
    """The options, with a format and with each field that the format would not find by itself.

    Fields are recognised as a file's columns are. Raises where their names leave doubt.
    """
    name = options.format or guess_format(values) or "json"
    options = replace(options, format=name)
    if name not in ("json", "msgpack", "connect", "geojson"):
        return options
    format, given = FORMATS[name], options.fields.given()
    documents = sample_documents(values, format.msgpack)
    paths = list(dict.fromkeys(path for document in documents for path in _paths(document)))
    if not paths:
        return options
    names = [path for path in paths if path.startswith(format.envelope) or path == "id"]
    named = {usual[0] for path in names if (usual := usual_field(path))}

    known = {}
    # A GeoJSON point, which is also how MongoDB and Elasticsearch keep a place.
    point = next((path for path in paths if path.endswith("coordinates.0")), None)
    if point and (name == "geojson" or "lat" not in named):
        known = {"lon": point, "lat": point[:-1] + "1"}
    if "vehicle" not in named and format.envelope + "id" in names:
        known["vehicle"] = format.envelope + "id"
    elif "vehicle" not in named and has_keys:
        known["vehicle"] = RECORD_KEY
    for field, path in given.items():
        known[field] = format.envelope + path if format.envelope + path in paths else path

    layout = recognise(list(dict.fromkeys([*names, *known.values()])), known)
    found = {
        field: path
        for field, path in layout.columns.items()
        if field in vars(options.fields) and (field in given or path not in format.paths[field])
    }
    unit = options.speed_unit or (layout.speed_unit if layout.speed_unit != "m/s" else None)
    return replace(options, fields=Fields(**found), speed_unit=unit)


def flags(wanted: FeedOptions, given: FeedOptions) -> list[str]:
    """What a user who gave some options has to add to get the others."""
    fields = wanted.fields.given().items()
    added = {f"{field}-field": path for field, path in fields if not getattr(given.fields, field)}
    if wanted.format != (given.format or "json"):
        added = {"format": str(wanted.format), **added}
    if wanted.speed_unit != given.speed_unit:
        added["speed-unit"] = str(wanted.speed_unit)
    return [f"--{flag} {_shown(value)}" for flag, value in added.items()]


def explain(value: bytes | None, has_key: bool, options: FeedOptions) -> str:
    """What a record is, and the options that would read it. Names keys, and never a value."""
    if not value:
        return "the record is empty"
    if len(value) > MAX_RECORD_BYTES:
        return f"the record has {len(value):,} bytes"
    name = guess_format([value])
    if name is None:
        if value[0] == 0:
            return "the record starts as a schema registry's do (Avro?), which nextfix cannot read"
        return f"the record's {len(value):,} bytes are no JSON object, msgpack or GTFS-Realtime"
    with suppress(NextfixError):
        wanted = understand([value], replace(options, format=name), has_key)
        if wanted.fields.vehicle != FILE_NAME and (added := flags(wanted, options)):
            return f"the record would be read with {' '.join(added)}"
    documents = sample_documents([value], name == "msgpack")
    keys = [_shown(path) for document in documents[:1] for path in islice(_paths(document), 20)]
    return f"the record has the fields {', '.join(keys)}" if keys else ""


def _format_of(document: dict[Any, Any]) -> str:
    keys = {*document, *_paths(document)}
    return next((name for name, marks in _MARKS.items() if marks <= keys), "json")


def _paths(document: dict[Any, Any]) -> list[str]:
    def walk(node: Any, path: tuple[str, ...]) -> Iterator[str]:
        if not isinstance(node, dict | list):
            yield ".".join(path)
        elif len(path) < _MAX_DEPTH and path != ("schema",):
            for key, inner in node.items() if isinstance(node, dict) else enumerate(node[:3]):
                yield from walk(inner, (*path, str(key)))

    return list(islice(walk(document, ()), _MAX_PATHS))


def _shown(path: str) -> str:
    """A key may itself be a phone number or an address, or hold a shell's or terminal's codes."""
    is_name = re.fullmatch(r"[@\w.:/-]{1,80}", path) and not re.search(r"\d{3}|\w@", path)
    return path if is_name else "(withheld)"
