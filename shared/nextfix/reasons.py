"""Why a ping was not used. Every ping is accepted or counted under exactly one of these."""

from enum import IntEnum


class Reason(IntEnum):
    ACCEPTED = 0

    # Found by the resampler, from the values and the vehicle's own track.
    NO_VEHICLE = 1
    NO_POSITION = 2
    NOT_FINITE = 3
    OUT_OF_RANGE = 4
    NULL_ISLAND = 5
    FUTURE_TIME = 6
    REPEAT = 7
    FROZEN_TIME = 8
    LATE = 9
    JUMP = 10
    SHARED_ID = 11
    TOO_MANY_VEHICLES = 12
    SWAPPED_COORDINATES = 13

    # Found while decoding a record or a row.
    EMPTY = 20
    TOO_LARGE = 21
    MALFORMED = 22
    BAD_VEHICLE = 23
    NO_TIME = 24
    BAD_TIME = 25
    BAD_POSITION = 26
    NOT_A_FIX = 27

    @property
    def label(self) -> str:
        """The name in records, metrics and tables."""
        return self.name.lower()
