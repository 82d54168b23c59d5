"""What a user can say about their input. Imports nothing heavy, for the command line's sake."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from nextfix.errors import NextfixError

METRES_PER_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
DATE_ORDERS = ("dmy", "mdy", "ymd")
SPREADSHEET_DAYS = "spreadsheet"


@dataclass(frozen=True)
class Fields:
    """The column or dotted path of each field, where the usual names do not find it."""

    vehicle: str | None = None
    time: str | None = None
    lat: str | None = None
    lon: str | None = None
    occupied: str | None = None
    speed: str | None = None
    heading: str | None = None

    def given(self) -> dict[str, str]:
        return {name: path for name, path in vars(self).items() if path}


@dataclass(frozen=True)
class FeedOptions:
    format: str | None = None
    """Unless given, a feed is JSON and a file is what its suffix says."""
    fields: Fields = field(default_factory=Fields)
    timezone: str | None = None
    """Of times that have no offset. Unless given, UTC."""
    time_format: str | None = None
    date_order: str | None = None
    speed_unit: str | None = None

    def __post_init__(self) -> None:
        if self.speed_unit not in (None, *METRES_PER_SECOND):
            raise NextfixError(f"--speed-unit must be one of {', '.join(METRES_PER_SECOND)}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise NextfixError(f"--date-order must be one of {', '.join(DATE_ORDERS)}")
        try:
            ZoneInfo(self.timezone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise NextfixError(
                f"--timezone {self.timezone} is unknown: give a name such as Europe/Lisbon"
            ) from error


@dataclass(frozen=True)
class FileOptions(FeedOptions):
    columns: tuple[str, ...] = ()
    """The names of the columns in order, where there is no header."""
    delimiter: str | None = None
    text_encoding: str = "utf-8"
    polyline_interval_s: float = 15

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise NextfixError("--delimiter must be one character, and no quote or line end")
        try:
            "".encode(self.text_encoding)
        except LookupError as error:
            raise NextfixError(f"--text-encoding {self.text_encoding} is unknown") from error
