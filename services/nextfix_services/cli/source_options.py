"""The options that describe a user's files and feeds."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from nextfix.sources.formats import FEED_FORMATS, FILE_FORMATS
from nextfix.sources.options import (
    DATE_ORDERS,
    METRES_PER_SECOND,
    SPREADSHEET_DAYS,
    FeedOptions,
    Fields,
    FileOptions,
)
from nextfix_services.cli.options import option

Command = Callable[..., Any]

_FIELD_HELP = {
    "vehicle": "Column or dotted path of the vehicle's id; or kafka:key, or file:name.",
    "time": "Column or dotted path of the time; or kafka:timestamp.",
    "lat": "Column or dotted path of the latitude.",
    "lon": "Column or dotted path of the longitude.",
    "occupied": "Column or dotted path of the occupancy.",
    "speed": "Column or dotted path of the speed.",
    "heading": "Column or dotted path of the heading.",
}


def _split_names(_context: object, _option: object, names: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in names.split(",")) if names else ()


def _unescape_tab(_context: object, _option: object, delimiter: str | None) -> str | None:
    return "\t" if delimiter in ("tab", r"\t") else delimiter


_VALUES: dict[str, dict[str, Any]] = {
    "timezone": {"help": "Of times with no offset, such as Asia/Shanghai.  [default: UTC]"},
    "date_order": {"type": click.Choice(DATE_ORDERS), "help": "Of dates such as 01/02/2026."},
    "time_format": {"help": f"A strftime pattern, or '{SPREADSHEET_DAYS}' for serial days."},
    "speed_unit": {"type": click.Choice(list(METRES_PER_SECOND)), "help": "Of the input's speed."},
}
_FILES: dict[str, dict[str, Any]] = {
    "columns": {
        "callback": _split_names,
        "help": "The columns in order, where there is no header: vehicle,time,_,lon,lat.",
    },
    "delimiter": {"callback": _unescape_tab, "help": "Between cells. Found unless given."},
    "text_encoding": {"default": FileOptions.text_encoding, "help": "Of text files."},
    "polyline_interval_s": {
        "type": click.FloatRange(0.001, 86_400),
        "default": FileOptions.polyline_interval_s,
        "help": "Seconds between the points of a trip's polyline.",
    },
}


def _gathered(
    argument: str, kind: type[FeedOptions], declared: dict[str, dict[str, Any]]
) -> Callable[[Command], Command]:
    """A decorator that declares options, and passes them to the command as one argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(*args: Any, **values: Any) -> Any:
            fields = Fields(**{name: values.pop(f"{name}_field") for name in _FIELD_HELP})
            options = kind(fields=fields, **{name: values.pop(name) for name in declared})
            return command(*args, **values, **{argument: options})

        fields = {f"{name}_field": {"help": text} for name, text in _FIELD_HELP.items()}
        for name, attributes in reversed((declared | fields).items()):
            flag = "--" + name.removesuffix("_s").replace("_", "-")
            option(flag, name, **attributes)(gather)
        return gather

    return decorate


def _format(choices: tuple[str, ...], text: str) -> dict[str, dict[str, Any]]:
    return {"format": {"type": click.Choice(list(dict.fromkeys(choices))), "help": text}}


feed_options = _gathered(
    "feed_options",
    FeedOptions,
    _format(FEED_FORMATS, "Of the input topic's records.  [default: json]") | _VALUES,
)
file_options = _gathered(
    "file_options",
    FileOptions,
    _format(FILE_FORMATS + FEED_FORMATS, "Of the input, where a suffix does not say.")
    | _VALUES
    | _FILES,
)
