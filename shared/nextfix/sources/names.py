"""Which column holds which field, from the names that fleets usually give them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from nextfix.errors import NextfixError
from nextfix.sources.formats import FILE_NAME


def _names(*parts: str) -> list[str]:
    """Every way to join one word of each part. A dash is no word at all."""
    return ["".join(words).replace("-", "") for words in product(*map(str.split, parts))]


_THINGS = "vehicle veh device taxi cab car bus truck unit asset tracker vessel ship train bike"
_LAT, _LON = "lat latitude", "lon lng long longitude"
_PICKUP, _DROPOFF = "pickup start origin tripstart tpeppickup", "dropoff end tripend tpepdropoff"
_WHEN = "time datetime timestamp"

# For each field, ranks of names: a lower rank counts only where no higher one is present.
_USUAL: dict[str, list[list[str]]] = {
    "vehicle": [
        [
            *_names(_THINGS, "- id no number"),
            *_names("- license licence number", "plate", "- no number"),
            *_names("mmsi imei vin icao24 medallion uniqueid registration vehicleref"),
        ],
        _names("vehicle device vessel", "name label"),
        _names("driver user track trajectory object", "id"),
        _names("callsign tripid"),
        ["id"],
    ],
    "time": [
        [
            *_names("- gps fix event position location base", _WHEN, "- utc local ms s"),
            *_names("ts tst epoch epochms unixtime unixtimestamp recordedat recordedattime"),
        ],
        _names("t utc dt when devicetime localtime reportedat createdat"),
    ],
    "date": [_names("- gps", "date day", "- utc")],
    "lat": [_names("- gps position pos location", _LAT, "- deg dd"), ["y"]],
    "lon": [_names("- gps position pos location", _LON, "- deg dd"), ["x"]],
    "occupied": [[name] for name in _names("occupied isoccupied occupancy hired haspassenger")],
    "speed": [[name] for name in _names("speed gpsspeed sog velocity", "- ms kmh kph mph knots")],
    "heading": [[name] for name in _names("cog course heading bearing direction", "- deg")],
    "polyline": [["polyline"]],
    "pickup_time": [_names(_PICKUP, _WHEN)],
    "pickup_lat": [_names(_PICKUP, _LAT)],
    "pickup_lon": [_names(_PICKUP, _LON)],
    "dropoff_time": [_names(_DROPOFF, _WHEN)],
    "dropoff_lat": [_names(_DROPOFF, _LAT)],
    "dropoff_lon": [_names(_DROPOFF, _LON)],
}
_FIELD_OF = {
    name: (field, rank)
    for field, ranks in _USUAL.items()
    for rank, names in enumerate(ranks)
    for name in names
}
_UNITS = {"kmh": "km/h", "kph": "km/h", "mph": "mph", "knots": "knots", "sog": "knots"}

POINT = ("time", "lat", "lon", "occupied", "speed", "heading")
POLYLINE = ("time", "polyline")
TRIP_ENDS = tuple(_names("pickup_ dropoff_", "time lat lon"))


@dataclass(frozen=True)
class Layout:
    columns: dict[str, str]
    """The column of each field that was found."""
    speed_unit: str


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=4096)
def usual_field(column: str) -> tuple[str, int] | None:
    """The field that a column's name suggests, and the name's rank."""
    unitless = re.sub(r"[(\[].*", "", column)
    *outer, leaf = column.split(".")
    for name in (column, unitless, "".join([*outer[-1:], leaf])):
        if plain(name) in _FIELD_OF:
            return _FIELD_OF[plain(name)]
    field, rank = _FIELD_OF.get(plain(leaf), ("", 0))
    return (field, rank + 100) if field and outer and plain(leaf) != "id" else None


def recognise(names: Sequence[str], given: Mapping[str, str]) -> Layout:
    """Raises where a field is missing, or where two columns could be it."""
    chosen = {field: _find(name, names, field) for field, name in given.items()}
    ranked: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if name not in chosen.values() and (usual := usual_field(name)):
            ranked.setdefault(usual[0], []).append((usual[1], name))
    if "date" in ranked and "time" not in ranked and "time" not in chosen:
        ranked["time"] = ranked.pop("date")

    present = {*ranked, *chosen}
    wanted: tuple[str, ...] = POINT
    if not {"lat", "lon"} <= present:
        wanted = next((kind for kind in (POLYLINE, TRIP_ENDS) if present >= set(kind)), POINT)
    for field in ("vehicle", *wanted, *(["date"] if "time" in wanted else [])):
        if field in ranked and field not in chosen:
            best = [name for rank, name in ranked[field] if rank == min(ranked[field])[0]]
            if len(best) > 1 and field in ("vehicle", "time", "lat", "lon", *TRIP_ENDS):
                option = "--columns" if field in TRIP_ENDS else f"--{field}-field"
                raise NextfixError(f"{_listed(best)} could each be the {field}: give {option}")
            chosen[field] = best[0]

    if missing := [field for field in wanted[:3] if field not in chosen]:
        options = " and ".join(f"--{field}-field" for field in missing)
        raise NextfixError(
            f"found no {' or '.join(missing)} among {_listed(names)}: give {options}, "
            "or --columns if there is no header"
        )
    if "vehicle" not in chosen:
        if others := [name for name in names if name and name not in chosen.values()]:
            raise NextfixError(
                f"found no vehicle id among {_listed(others)}: give --vehicle-field, "
                f"which is {FILE_NAME} if each file is one vehicle"
            )
        chosen["vehicle"] = FILE_NAME
    speed = plain(chosen.get("speed", ""))
    return Layout(chosen, next((u for end, u in _UNITS.items() if speed.endswith(end)), "m/s"))


def _find(wanted: str, names: Sequence[str], field: str) -> str:
    if wanted == FILE_NAME and field == "vehicle":
        return wanted
    matches = [name for name in names if name == wanted]
    matches = matches or [name for name in names if plain(name) == plain(wanted)]
    if len(matches) != 1:
        raise NextfixError(
            f"--{field}-field {wanted} matches {len(matches) or 'none'} of {_listed(names)}"
        )
    return matches[0]


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:20])
    return shown + (", ..." if len(names) > 20 else "") or "no columns"
