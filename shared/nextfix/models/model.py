"""The roles that a model plays for the predictor."""

from dataclasses import dataclass
from typing import Protocol

from nextfix.blocks import Destinations, Forecast, Trips, Windows
from nextfix.settings import TrackSettings
from nextfix.stages.route import Router
from nextfix.table import Array


class PositionModel(Protocol):
    def forecast(self, windows: Windows, clusters: Array) -> Forecast: ...


class DestinationModel(Protocol):
    def predict(self, trips: Trips) -> Destinations: ...


@dataclass(frozen=True)
class Model:
    """A model that is loaded and ready to serve."""

    name: str
    settings: TrackSettings
    router: Router
    positions: PositionModel
    destinations: DestinationModel | None = None
    device: str = "cpu"
