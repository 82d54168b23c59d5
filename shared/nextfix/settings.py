"""What shapes a track, and the constants that every stage agrees on."""

from dataclasses import dataclass

from nextfix.errors import NextfixError

DEAD_RECKONING = "dead-reckoning"
KINDS = ("lstm", "hybrid-lstm", "clustered-lstm")
"""The models that can be trained. The first is the default."""
DEFAULT_STEP_S = 10
MAX_STEP_S = 3600
DEFAULT_STOP_S = 300
MAX_VEHICLES = 1_000_000
"""Tracked per partition. Pings of further vehicles are rejected."""

PATH_POINTS = 12
"""Grid times in a predicted path."""
GRID_POINTS = 16
"""Past grid times in a window."""
RECENT_FIXES = 8
"""Raw fixes in a window, the newest among them."""
TRIP_FIXES = 5
"""Fixes kept from each end of the trip so far."""
EARLIER_TRIPS = 4
CANDIDATES = 5
"""The most candidate places in a destination."""
COVERAGE = 0.9
"""The share of real fixes within a radius, and of arrivals within their range."""
MOVING_SPEED_MS = 1.0
SCORED_LEADS = (1, 3, 6, 12)
SCORED_ELAPSED_S = (0, 120, 300, 600)
"""The times after pick-up at which destinations are scored."""


@dataclass(frozen=True)
class TrackSettings:
    """A model is served with the settings that it was trained with."""

    step_s: int = DEFAULT_STEP_S
    stop_s: int = DEFAULT_STOP_S
    """Where a feed has no occupancy, standing still this long ends a trip."""

    def __post_init__(self) -> None:
        if not 1 <= self.step_s <= MAX_STEP_S:
            raise NextfixError(f"the step must be 1 to {MAX_STEP_S} seconds, not {self.step_s}")
        if self.stop_s < 1:
            raise NextfixError(f"a stop must last at least 1 second, not {self.stop_s}")

    def __str__(self) -> str:
        return f"a step of {self.step_s} s and a stop of {self.stop_s} s"

    @property
    def idle_s(self) -> int:
        """A vehicle unheard for this long can be evicted: its state stopped mattering long ago."""
        return max(12 * 3600, 4 * self.silence_s)

    @property
    def silence_s(self) -> int:
        """A track restarts after a longer silence."""
        return max(300, 6 * self.step_s)
