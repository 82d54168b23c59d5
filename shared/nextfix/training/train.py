"""Trains a model's parts in turn, measures it on held-out data, and writes its folder."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.evaluation.errors import ErrorTotals
from nextfix.models.folder import Manifest, check_destination, write_model
from nextfix.models.model import Model
from nextfix.sources.tally import Tally
from nextfix.stages.predict import predict
from nextfix.stages.route import Router, route
from nextfix.stages.score import Scorer
from nextfix.table import Arrays
from nextfix.training.calibration import calibrate
from nextfix.training.destinations.examples import Finished, trips_of
from nextfix.training.destinations.interests import read_places
from nextfix.training.history import History
from nextfix.training.options import TrainOptions
from nextfix.training.representatives import find_representatives

MIN_EXAMPLES = 500
MIN_TRIPS = 200
MIN_HELD_OUT = 30
_SEEN_WINDOWS = 300_000
_UNNAMED = "in training"


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    model: Model
    tally: Tally
    notes: list[str]
    """What the user should know: what was trained and what was not, and why."""


def train_model(pings: Iterable[Pings], folder: Path, options: TrainOptions) -> Trained:
    check_destination(folder)
    places = read_places(options.places) if options.places and options.destinations else None
    history = History(pings, options)
    notes = []
    if history.pings_read > history.tally.received:
        notes.append(f"Learned from a sample of the {history.pings_read:,} pings.")
    trips = trips_of(history, options.seed) if options.destinations else None
    few_trips, few_tracks = _shortage_of_trips(trips), _shortage_of_tracks(history, trips)
    if few_tracks and few_trips:
        raise NextfixError(f"{few_tracks}. No destinations: {few_trips}. {history.tally.summary()}")

    # Only now, so that bad input is refused without waiting for TensorFlow.
    from nextfix.models.backend import choose_device, keras
    from nextfix.models.trained import serve
    from nextfix.training.destinations import fit as destinations

    options = replace(options, device=choose_device(options.device))
    parts: dict[str, Arrays] = {"router": {"representatives": np.empty((0, 1, 3), np.float32)}}
    if trips is None or few_trips:
        notes.append(f"Destinations were not trained: {few_trips}.")
    else:
        keras.utils.set_random_seed(options.seed)
        parts["destinations"] = destinations.fit(trips, places, options)
        notes += destinations.notes(trips, parts["destinations"])
    del trips  # Positions need the memory.

    if few_tracks:
        notes.append(f"Dead reckoning will predict positions: {few_tracks}.")
    else:
        keras.utils.set_random_seed(options.seed)
        parts |= _train_positions(history, options)
        if not parts["calibration"]["beats_dead_reckoning"]:
            notes.append(
                "On held-out data the network did not clearly beat dead reckoning, which will "
                "therefore answer in its place. More data may help."
            )

    router = Router(_UNNAMED, parts["router"]["representatives"])
    model = serve(options.kind, history.settings, router, parts, options.device)
    manifest = Manifest(
        name=_UNNAMED,
        kind=options.kind,
        settings=history.settings,
        trained_on=_describe(history, options),
        held_out=_held_out_errors(model, history),
    )
    manifest = write_model(folder, manifest, parts)
    model = replace(model, name=manifest.name, router=replace(router, model=manifest.name))
    return Trained(manifest, model, history.tally, notes)


def _shortage_of_trips(trips: Finished | None) -> str | None:
    if trips is None:
        return "they were not asked for"
    learned, held_out = trips.count()
    if learned >= MIN_TRIPS and held_out >= MIN_HELD_OUT:
        return None
    return (
        f"it takes {MIN_TRIPS} whole trips of two minutes or more, and {MIN_HELD_OUT} more that "
        f"end in the last tenth of the data; there are {learned:,} and {held_out:,}"
    )


def _shortage_of_tracks(history: History, trips: Finished | None) -> str | None:
    if trips is not None and history.tally.accepted < 2.5 * sum(trips.count()):
        return "the data holds pick-ups and drop-offs, but no tracks between them"
    held_out = len(history.examples_in(history.held_out))
    if history.example_count >= MIN_EXAMPLES and held_out >= MIN_HELD_OUT:
        return None
    hours = 1.2 * MIN_EXAMPLES * max(history.settings.step_s, history.interval_s) / 3600
    return (
        f"too little data to learn positions: it takes {MIN_EXAMPLES} grid slots with a fix that "
        f"another follows, and {MIN_HELD_OUT} more in the last tenth (about {hours:.1f} hours of "
        f"one vehicle); there are {history.example_count} and {held_out}"
    )


def _train_positions(history: History, options: TrainOptions) -> dict[str, Arrays]:
    from nextfix.models.trained import load_network

    kind = import_module(f"nextfix.training.{options.kind.replace('-', '_')}")
    random = np.random.default_rng(options.seed)
    seen = history.sample(_SEEN_WINDOWS, random).windows
    clusters = options.clusters or kind.CLUSTERS
    router = Router(_UNNAMED, find_representatives(seen, clusters, kind.ROUTED_POINTS, random))
    arrays = kind.fit(history, router, options)
    network = load_network(options.kind, arrays, router, history.settings.step_s, options.device)
    calibration = calibrate(network, seen, route(router, [history.held_out])[0])
    return {
        "router": {"representatives": router.representatives},
        "positions": arrays,
        "calibration": calibration.arrays(),
    }


def _held_out_errors(model: Model, history: History) -> dict[str, Any]:
    totals = ErrorTotals(history.settings.step_s)
    totals.add(Scorer(history.settings.step_s).score(predict(model, [history.held_out])[0]))
    return totals.summary()


def _describe(history: History, options: TrainOptions) -> dict[str, Any]:
    fixes = history.held_out.fixes
    # Rounded to about 10 km: the manifest gets shown around, and positions are personal.
    south, north, west, east = (
        round(float(np.quantile(degrees, share)), 1)
        for degrees in (fixes.lat, fixes.lon)
        for share in (0.001, 0.999)
    )
    return {
        "first_fix": _iso(history.first_ms),
        "last_fix": _iso(history.last_ms),
        "pings": history.pings_read,
        "area": {"south": south, "north": north, "west": west, "east": east},
        "seed": options.seed,
    }


def _iso(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")
