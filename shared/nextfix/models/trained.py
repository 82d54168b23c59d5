"""Puts a trained model together from its stored parts. Importing this imports TensorFlow."""

from importlib import import_module

from nextfix.models.backend import choose_device
from nextfix.models.destinations.serving import DestinationTransformer
from nextfix.models.guard import Calibration, Guarded, Untrained
from nextfix.models.model import DestinationModel, Model, PositionModel
from nextfix.settings import TrackSettings
from nextfix.stages.route import Router
from nextfix.table import Arrays


def serve(
    kind: str, settings: TrackSettings, router: Router, parts: dict[str, Arrays], device: str
) -> Model:
    # Threads that share a small batch mostly wait for each other; more workers scale better.
    device = choose_device(device, threads=1)
    positions: PositionModel = Untrained(settings.step_s)
    if "positions" in parts:
        network = load_network(kind, parts["positions"], router, settings.step_s, device)
        positions = Guarded(network, Calibration(**parts["calibration"]), settings.step_s)
    destinations: DestinationModel | None = None
    if "destinations" in parts:
        destinations = DestinationTransformer(parts["destinations"], device)
    return Model(router.model, settings, router, positions, destinations, device)


def load_network(
    kind: str, arrays: Arrays, router: Router, step_s: int, device: str
) -> PositionModel:
    """Each kind has a module of its name here, with `load`, and one in `training`, with `fit`."""
    module = import_module(f"nextfix.models.{kind.replace('-', '_')}")
    network: PositionModel = module.load(arrays, router, step_s, device)
    return network
