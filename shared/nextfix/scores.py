"""What the scorer finds."""

from dataclasses import dataclass

from nextfix.table import Array, Table


@dataclass(frozen=True, eq=False)
class PositionScores(Table):
    """One row per prediction and lead, beside both baselines on the same case."""

    fix: Array  # int32: the row of the block's fixes that settled the case, hence the vehicle
    as_of_ms: Array
    model: Array  # uint16 index into Scores.models
    cluster: Array  # int32
    lead: Array  # uint8 steps
    moving: Array  # bool
    error_m: Array  # float32, like the next three
    radius_m: Array
    dead_reckoning_m: Array
    stay_put_m: Array


@dataclass(frozen=True, eq=False)
class DestinationScores(Table):
    """A few rows per finished trip: what was the newest prediction at set times after pick-up."""

    model: Array  # uint16 index into Scores.models
    elapsed_s: Array  # int32: 0, 120, 300 or 600
    error_m: Array  # float32, like the next two
    stay_put_m: Array
    arrival_error_s: Array  # absolute
    arrived_in_range: Array  # bool


@dataclass(frozen=True, eq=False)
class Scores:
    models: tuple[str, ...]
    positions: PositionScores
    destinations: DestinationScores
