"""What each reason for a reject means to a user, and what to do about it."""

from nextfix.reasons import Reason
from nextfix.sources.limits import MAX_RECORD_BYTES, MAX_VEHICLE_CHARACTERS

_ADVICE = {
    Reason.NO_VEHICLE: "no vehicle id; name its field with --vehicle-field",
    Reason.NO_POSITION: "no position; give --format, or --lat-field and --lon-field",
    Reason.NOT_FINITE: "a coordinate is NaN or infinite",
    Reason.OUT_OF_RANGE: "the coordinates are not degrees of latitude and longitude",
    Reason.NULL_ISLAND: "the position is (0, 0), which a receiver with no fix reports",
    Reason.FUTURE_TIME: "dated over ten minutes after it was received; check --timezone",
    Reason.REPEAT: "a fix that was seen before",
    Reason.FROZEN_TIME: "another place at the time of the last fix; the times may lack seconds",
    Reason.LATE: "older than the vehicle's newest fix",
    Reason.JUMP: "too far from the vehicle's track",
    Reason.SHARED_ID: "several vehicles seem to report under one id; check --vehicle-field",
    Reason.TOO_MANY_VEHICLES: "more vehicles than are tracked at once; check --vehicle-field",
    Reason.SWAPPED_COORDINATES: (
        "latitude and longitude seem swapped; exchange --lat-field and --lon-field"
    ),
    Reason.EMPTY: "a tombstone or an empty value",
    Reason.TOO_LARGE: f"over {MAX_RECORD_BYTES // 2**20} MiB, or nested too deep",
    Reason.MALFORMED: "it cannot be parsed; check --format",
    Reason.BAD_VEHICLE: (
        f"the id is not plain text of at most {MAX_VEHICLE_CHARACTERS} characters; "
        "for a file that is not UTF-8, give --text-encoding"
    ),
    Reason.NO_TIME: "no time; name its field with --time-field",
    Reason.BAD_TIME: (
        "the time cannot be read; give --date-order, or --time-format with a pattern "
        "or with 'spreadsheet' for serial days"
    ),
    Reason.BAD_POSITION: "a coordinate is not a number",
    Reason.NOT_A_FIX: "the record is of another type, or its sender marks it invalid",
}


def advice(reason: Reason) -> str:
    return _ADVICE[reason]
