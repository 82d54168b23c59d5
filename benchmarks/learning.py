"""The whole loop on a fleet's files, with the real commands: archive, retrain, roll back.

python -m benchmarks.learning EARLIER LATER [--since TIME] [--quick]

EARLIER is replayed to the built-in model and archived. LATER flows while `retrain` runs, and after.
"""

import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
import numpy as np

from benchmarks.faults.clients import as_records
from benchmarks.faults.deployment import FUSED, Deployment
from benchmarks.faults.process import NEXTFIX, http_get, wait_until
from nextfix.blocks import Pings
from nextfix.evaluation.tables import print_errors
from nextfix.learning.archive import Archive
from nextfix.learning.period import Period
from nextfix.learning.store import Store
from nextfix.settings import DEAD_RECKONING, TrackSettings
from nextfix.sources.files import read_pings
from nextfix.stages.resample import Resampler
from nextfix_services.broker import local_broker
from nextfix_services.cli.learning_options import since

RATE = 200
"""Pings a second while a model is trained or changed."""


class Prediction(msgspec.Struct):
    vehicle: str
    as_of: str


@click.command()
@click.argument("earlier")
@click.argument("later")
@since
@click.option("--step", default=10)
@click.option("--quick", is_flag=True)
def main(earlier: str, later: str, since_ms: int | None, step: int, quick: bool) -> None:
    period = Period.between(since_ms, None)
    past, live = (Pings.concat(list(period.of(read_pings([file])))) for file in (earlier, later))
    past, live = past[past.reason == 0], live[live.reason == 0]
    parts = live.split([len(live) // 4, len(live) // 2, len(live)])
    with TemporaryDirectory() as name, local_broker() as broker:
        folder = Path(name)
        store, archive = ("--store", folder / "store"), ("--archive", folder / "archive")
        _nextfix("model", "promote", DEAD_RECKONING, *store, "--step", step)
        with Deployment(broker.bootstrap, folder, FUSED, "--model", store[1], *archive) as services:
            worker, topics = services.start(()).ready(), services.topics

            def drain() -> None:
                services.wait_until_drained()
                services.clients.wait_until_read(topics.named("archiver"), topics.fixes, list)

            def change(pings: Pings, *command: object) -> None:
                with services.flowing(as_records(pings), RATE):
                    followed = worker.log.count(" to model ")
                    _nextfix(*command, *store)
                    started = time.monotonic()
                    wait_until(lambda: worker.log.count(" to model ") > followed, "the worker")
                    click.echo(f"The worker followed in {time.monotonic() - started:.1f} s.")
                drain()

            for chunk in past.chunks(200_000):
                services.clients.produce(topics.pings, as_records(chunk))
            drain()
            change(parts[0], "retrain", *archive, "--no-destinations", *["--quick"] * quick)
            trained = Store(store[1]).index().line[0]
            services.clients.produce(topics.pings, as_records(parts[1]))
            drain()
            change(parts[2], "model", "rollback")

            expected = Resampler(TrackSettings(step)).process(Pings.concat([past, live]))
            accepted = len(expected.fixes)
            wait_until(
                lambda: worker.metric("nextfix_pings_accepted") >= accepted, "the monitor", 1
            )
            errors = json.loads(http_get(f"{worker.url}/api/summary")[1])["errors_by_model"]
            for model in (DEAD_RECKONING, trained):
                print_errors(errors[model], on=f"live, while {model} served")
            _count(services, expected.windows.vehicle, expected.windows.time_ms)
            files = list(archive[1].glob("*/*.parquet"))
            click.echo(
                f"{len(past) + len(live):,} pings, {accepted:,} accepted, "
                f"{sum(map(len, Archive(archive[1]).pings())):,} archived in {len(files)} files, "
                f"at {sum(file.stat().st_size for file in files) / accepted:.1f} bytes each."
            )


def _nextfix(*arguments: object) -> None:
    subprocess.run([*NEXTFIX, *map(str, arguments)], check=True)


def _count(services: Deployment, vehicles: np.ndarray, times_ms: np.ndarray) -> None:
    decode = msgspec.json.Decoder(Prediction).decode
    seen = [decode(m.value() or b"") for m in services.clients.read(services.topics.positions)]
    as_of_ms = np.array([p.as_of.removesuffix("Z") for p in seen], "datetime64[ms]").astype(int)
    distinct = set(zip((p.vehicle for p in seen), as_of_ms.tolist(), strict=True))
    wanted = set(zip(vehicles, times_ms.tolist(), strict=True))
    click.echo(
        f"{len(wanted):,} predictions were due: {len(wanted - distinct)} missing, "
        f"{len(seen) - len(distinct)} doubled, {len(distinct - wanted)} unexpected."
    )


if __name__ == "__main__":
    main()
