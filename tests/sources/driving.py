"""A vehicle that drives east at 10 m/s and reports every 10 s, and what nextfix makes of it."""

from dataclasses import dataclass
from math import cos, radians

import numpy as np
import polars as pl

from nextfix.blocks import Block
from nextfix.geo import distance_m
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.records import positions_frame
from nextfix.sources.feeds import Decoder
from nextfix.sources.options import FeedOptions
from tests.sources.samples import START_MS, Record, as_json, iso, labels

_METRES_PER_DEGREE = 111_195


def new_pipeline():
    return Pipeline(load_model(read_manifest("dead-reckoning")))


@dataclass(frozen=True)
class Drive:
    vehicle: str = "cab"
    lat: float = 39.9
    lon: float = 116.4
    speed: float = 10
    start_ms: int = START_MS

    def lon_at(self, seconds):
        east = self.speed * seconds / (_METRES_PER_DEGREE * cos(radians(self.lat)))
        return (self.lon + east + 180) % 360 - 180

    def ping(self, seconds, **changes):
        time = iso(self.start_ms + seconds * 1000)
        place = {"lat": self.lat, "lon": self.lon_at(seconds)}
        return {"vehicle": self.vehicle, "time": time, **place, **changes}

    def pings(self, first_s, last_s):
        return [self.ping(seconds) for seconds in range(first_s, last_s + 1, 10)]


@dataclass(frozen=True)
class Outcome:
    block: Block
    rejected: list[str]
    paths: pl.DataFrame

    def predicted(self, drive):
        """The seconds into the drive of each fix that gave a prediction."""
        as_of = self.paths["as_of"].unique(maintain_order=True).dt.epoch("ms")
        return ((as_of - drive.start_ms) // 1000).to_list()

    def worst_error_m(self, drive, first_s, last_s=np.inf):
        """Over every point of the paths that were issued in that part of the drive."""
        as_of, time = (
            (self.paths[n].dt.epoch("ms") - drive.start_ms) / 1000 for n in ("as_of", "time")
        )
        true_lon = drive.lon_at(time.to_numpy())
        errors = distance_m(
            self.paths["lat"].to_numpy(), self.paths["lon"].to_numpy(), drive.lat, true_lon
        )
        return errors[as_of.is_between(first_s, last_s).to_numpy()].max()


def run(pings, received_ms=None, **options):
    """Decode and predict the pings of one vehicle, and check that a neighbour is unaffected."""
    received_ms = received_ms or [START_MS + 3_600_000] * len(pings)
    neighbour = Drive("neighbour", lat=39.901)
    records = []
    for index, (ping, received) in enumerate(zip(pings, received_ms, strict=True)):
        records.append(Record(as_json(ping), None, 2 * index, received))
        beside = as_json(neighbour.ping(10 * index))
        records.append(Record(beside, None, 2 * index + 1, START_MS + 10_000 * index))

    def predict(records):
        return new_pipeline().process(Decoder(FeedOptions(**options)).decode(records))

    block = predict(records)
    paths, is_neighbour = positions_frame(block), pl.col("vehicle") == "neighbour"
    alone = positions_frame(predict(records[1::2]))
    assert len(alone) == 12 * len(pings) and paths.filter(is_neighbour).equals(alone)
    assert len(block.fixes) + len(block.rejects) == len(records)
    return Outcome(block, labels(block.rejects), paths.filter(~is_neighbour))
