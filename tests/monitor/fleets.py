"""Pings, and the real stages that turn them into reports."""

import asyncio
import json
import threading
import urllib.error
import urllib.request
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from nextfix.blocks import NOT_RECEIVED, UNKNOWN, Destinations, Pings
from nextfix.geo import displace
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.settings import CANDIDATES
from nextfix.stages.score import Scorer
from nextfix_services.broker.node import free_port
from nextfix_services.monitor.report import report_records
from nextfix_services.web import serving

START_MS = 1_200_000_000_000  # 2008-01-10T21:20:00Z


def drive(vehicle, seconds, lat=40.0, lon=116.0, speed=10.0, occupied=UNKNOWN):
    """Pings of a vehicle that heads east, and is at (lat, lon) at second 0."""
    seconds = np.array(seconds, float)
    lats, lons = displace(lat, lon, speed * seconds, 0 * seconds)
    rows = len(seconds)
    return Pings(
        vehicle=np.full(rows, vehicle, object),
        time_ms=START_MS + (seconds * 1000).astype(np.int64),
        lat=lats,
        lon=lons,
        occupied=np.broadcast_to(occupied, rows).astype(np.int8),
        speed=np.full(rows, np.nan, np.float32),
        heading=np.full(rows, np.nan, np.float32),
        reason=np.zeros(rows, np.uint8),
        source_offset=np.arange(rows),
        received_ms=np.full(rows, NOT_RECEIVED),
    )


class DueNorth:
    """A destination model: every trip ends a hundredth of a degree north, in five minutes."""

    def predict(self, trips):
        candidates = np.zeros((len(trips), CANDIDATES, 3))
        candidates[:, 0] = np.column_stack([trips.lat + 0.01, trips.lon, 0.75 + 0 * trips.lat])
        arrival_ms = trips.time_ms[:, None] + np.array([200_000, 300_000, 500_000])
        return Destinations(trips.lat + 0.01, trips.lon, arrival_ms, candidates)


class Worker:
    """One partition's stages, from pings to reports."""

    def __init__(self, partition=0, step_s=10, name="dead-reckoning"):
        model = load_model(read_manifest("dead-reckoning", step_s))
        router = replace(model.router, model=name)
        self.pipeline = Pipeline(replace(model, name=name, router=router, destinations=DueNorth()))
        self.scorer = Scorer(step_s)
        self.partition = partition

    def reports(self, *pings, forgotten=()):
        self.block = replace(self.pipeline.process(Pings.concat(pings)), forgotten=forgotten)
        self.scores = self.scorer.score(self.block)
        return report_records(self.partition, self.block, self.scores)

    def tell(self, state, *pings, forgotten=()):
        for record in self.reports(*pings, forgotten=forgotten):
            state.take(record)
        assert state.unreadable == 0


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@contextmanager
def served(app):
    """Run a web app on a free port, in a thread of its own."""
    loop, stack, port = asyncio.new_event_loop(), AsyncExitStack(), free_port()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        start = stack.enter_async_context(serving(app, "127.0.0.1", port))
        asyncio.run_coroutine_threadsafe(start, loop).result()
        yield f"http://127.0.0.1:{port}"
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def fetch(url, **headers):
    """The status and the body, parsed if it is JSON. The status is 0 if nothing listens."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, headers=headers), timeout=20)
    except urllib.error.HTTPError as refusal:
        response = refusal
    except OSError:
        return 0, None
    with response:
        body = response.read().decode(errors="replace")
        is_json = "json" in response.headers.get("Content-Type", "")
        return response.status, json.loads(body) if is_json else body


def total(exposition, name, **labels):
    """The sum of the samples that match, of which there must be some."""
    values = [
        sample.value
        for family in text_string_to_metric_families(exposition)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]
    assert values, f"no {name} with {labels}"
    return sum(values)
