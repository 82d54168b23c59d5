"""The demo: trains a model, then plays a fleet through Kafka and the real services."""

import json
import logging
import signal
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import click
import numpy as np

from nextfix.blocks import Pings
from nextfix.evaluation.tables import print_errors
from nextfix.progress import progress
from nextfix.reasons import Reason
from nextfix.sources.feeds import ping_records
from nextfix.sources.simulator import simulate
from nextfix.training.options import TrainOptions
from nextfix.training.sampling import sample_pings
from nextfix.training.train import train_model
from nextfix_services.kafka.topics import EARLIEST
from nextfix_services.tools.replay import replay
from nextfix_services.tools.tail import tail
from nextfix_services.worker import process
from nextfix_services.worker.plan import Plan

SIMULATED_VEHICLES = 200
SIMULATED_PAST_S = 2 * 3600
MAX_PINGS = 1_500_000
TRAINING_SHARE = 0.7
MAX_PINGS_PER_SECOND = 3000
_CATCH_UP_S = 30


@dataclass(frozen=True)
class Fleet:
    past: Pings
    to_play: Pings


def simulated_fleet(duration_s: float) -> Fleet:
    """A short demo plays twenty minutes of driving, so that trips come to an end."""
    pings = simulate(SIMULATED_VEHICLES, SIMULATED_PAST_S + max(duration_s, 1200))
    is_past = pings.time_ms < pings.time_ms[0] + SIMULATED_PAST_S * 1000
    return Fleet(pings[is_past], pings[~is_past])


def recorded_fleet(blocks: Iterable[Pings], duration_s: float) -> Fleet:
    pings = Pings.concat([Pings.empty(), *sample_pings(blocks, MAX_PINGS).blocks])
    cut = int(len(pings) * TRAINING_SHARE)
    later = pings[cut:][pings.reason[cut:] == Reason.ACCEPTED]
    return Fleet(pings[:cut], later[: int(duration_s * MAX_PINGS_PER_SECOND)])


def run_demo(fleet: Fleet, duration_s: float, plan: Plan, options: TrainOptions) -> None:
    """`plan.model` is a folder to train into."""
    click.echo(f"Training on {len(fleet.past):,} earlier pings")
    trained = train_model([fleet.past], Path(plan.model), options)
    for note in trained.notes:
        click.echo(note)
    click.echo(f"Starting the services with {trained.manifest.name}")
    logging.disable(logging.INFO)

    # The services need the main thread, for signals. The show ends them as Ctrl-C would.
    show = _Show(fleet.to_play, duration_s, plan)
    with ThreadPoolExecutor() as threads:
        playing = threads.submit(show.play, threads)
        try:
            process.run(replace(plan, log_format="text"))
        finally:
            show.over.set()
        playing.result()
    if show.summary:
        _print_summary(show.summary)


class _Show:
    def __init__(self, pings: Pings, duration_s: float, plan: Plan) -> None:
        self.over = threading.Event()
        self.summary: dict[str, Any] | None = None
        self._pings, self._duration_s, self._plan = pings, duration_s, plan

    def play(self, threads: ThreadPoolExecutor) -> None:
        try:
            while self._ask("/readyz") is None:
                if self.over.wait(0.2):
                    return
            plan = self._plan
            click.echo(f"\nThe live map is at http://{plan.http_host}:{plan.http_port}/\n")
            sending = threads.submit(self._send)
            self._print_first_prediction()
            while not sending.done() and not self.over.wait(0.5):
                self._update_summary()
            self._wait_for(sending.result())
        finally:
            if not self.over.is_set():
                signal.raise_signal(signal.SIGTERM)

    def _send(self) -> int:
        pings, plan = self._pings, self._plan
        # The last thousandth may be dated years ahead by a wrong clock.
        span_ms = np.quantile(pings.time_ms, 0.999) - pings.time_ms[0]
        speed = max(1.0, span_ms / 1000 / self._duration_s)
        deadline = time.monotonic() + self._duration_s + 1
        with progress(f"Playing at {speed:,.0f} times real speed", len(pings)) as advance:
            return replay(
                [pings],
                plan.connection,
                plan.topics,
                speed,
                on_sent=advance,
                stopped=lambda: self.over.is_set() or time.monotonic() > deadline,
            )

    def _print_first_prediction(self) -> None:
        """The first for a vehicle that is going somewhere, or else, after a moment, any."""
        patience = time.monotonic() + 3
        deadline = time.monotonic() + self._duration_s + _CATCH_UP_S
        with closing(tail(self._plan.connection, self._plan.topics.positions, EARLIEST)) as batches:
            for records in batches:
                for prediction in map(json.loads, records):
                    goes_far = abs(prediction["path"][-1]["lat"] - prediction["lat"]) > 0.004
                    if goes_far or time.monotonic() > patience:
                        self._print_with_its_ping(prediction)
                        return
                if self.over.is_set() or time.monotonic() > deadline:
                    return

    def _print_with_its_ping(self, prediction: dict[str, Any]) -> None:
        pings, topics = self._pings, self._plan.topics
        as_of_ms = np.datetime64(prediction["as_of"].removesuffix("Z"), "ms").astype(np.int64)
        ping = pings[(pings.time_ms == as_of_ms) & (pings.vehicle == prediction["vehicle"])]
        click.echo(f"A ping on {topics.pings}:\n{ping_records(ping)[0].decode()}\n")
        click.echo(f"Its prediction on {topics.positions}:\n{json.dumps(prediction)}\n")

    def _wait_for(self, sent: int) -> None:
        deadline = time.monotonic() + _CATCH_UP_S
        while self._update_summary() < sent and time.monotonic() < deadline:
            if self.over.wait(0.2):
                return

    def _update_summary(self) -> int:
        """Returns how many pings the monitor has heard of."""
        if answer := self._ask("/api/summary"):
            self.summary = json.loads(answer)
        if self.summary is None:
            return 0
        pings = self.summary["pings"]
        return int(pings["accepted"] + sum(pings["rejected"].values()))

    def _ask(self, path: str) -> bytes | None:
        monitor = HTTPConnection(self._plan.http_host, self._plan.http_port, timeout=5)
        with closing(monitor), suppress(OSError, HTTPException):
            monitor.request("GET", path)
            response = monitor.getresponse()
            return response.read() if response.status == 200 else None
        return None


def _print_summary(summary: dict[str, Any]) -> None:
    pings = summary["pings"]
    rejected = ", ".join(f"{reason} {n:,}" for reason, n in pings["rejected"].items() if n)
    click.echo(
        f"{pings['accepted']:,} pings accepted, {summary['predictions']:,} paths and "
        f"{summary['destinations']:,} destinations predicted. Rejected: {rejected or 'none'}.\n"
    )
    print_errors(summary["errors"], on="as the scorer saw it")
