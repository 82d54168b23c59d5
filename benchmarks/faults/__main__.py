"""python -m benchmarks.faults PINGS_FILE [SCENARIO...]"""

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.faults import scenarios
from benchmarks.faults.clients import KeyValue, as_records
from benchmarks.faults.cluster import three_brokers
from benchmarks.faults.deployment import FUSED, SEPARATE, Deployment
from benchmarks.faults.judge import judge, predict_offline
from benchmarks.faults.scenarios import Figures
from nextfix.blocks import Pings
from nextfix.settings import DEAD_RECKONING
from nextfix.sources.files import read_pings
from nextfix_services.broker import Broker

MODES = {"fused": FUSED, "separate": SEPARATE}
SCENARIOS = ("kills", "scaling", "freeze", "broker", "three-brokers", "backlog")
AWAY_S = 120


@click.command()
@click.argument("file")
@click.argument("chosen", nargs=-1, type=click.Choice(SCENARIOS), metavar="[SCENARIO]...")
@click.option("--mode", "modes", type=click.Choice(list(MODES)), multiple=True, default=list(MODES))
@click.option("--pings", default=200_000, help="From the start of the file. A backlog takes all.")
@click.option("--rate", default=200, help="Pings a second while faults happen.")
@click.option("--kills", default=100)
@click.option("--seed", default=0)
@click.option("--model", default=DEAD_RECKONING)
@click.option("--logs", type=Path, help="Keep the workers' logs in this folder.")
def main(
    file: str,
    chosen: tuple[str, ...],
    modes: tuple[str, ...],
    pings: int,
    rate: int,
    kills: int,
    seed: int,
    model: str,
    logs: Path | None,
) -> None:
    """Run each scenario on a broker of its own. Fails unless every verdict is exact."""
    everything = as_records(Pings.concat([b[b.reason == 0] for b in read_pings([file])]))
    exact = True
    for name in chosen or SCENARIOS:
        records = everything if name == "backlog" else everything[:pings]
        for mode in modes:
            with ExitStack() as stack:
                folder = Path(stack.enter_context(TemporaryDirectory()))
                if name == "three-brokers":
                    brokers = stack.enter_context(three_brokers(folder))
                else:
                    brokers = [Broker(folder / "broker")]
                    stack.callback(brokers[0].stop)
                    if name != "broker":
                        brokers[0].start()
                bootstrap = ",".join(broker.bootstrap for broker in brokers)
                # A short session only saves the wait after each of many kills.
                options = ["--model", model, *["--session-timeout", "3"] * (name == "kills")]
                deployment = Deployment(bootstrap, logs or folder, MODES[mode], *options)
                stack.enter_context(deployment)
                started = time.monotonic()
                figures = _play(name, deployment, brokers, records, rate, kills, seed)
                figures["took s"] = round(time.monotonic() - started)
                deployment.wait_until_drained()
                published = deployment.clients.read(deployment.topics.positions)
                verdict = judge(published, predict_offline(records, folder, model))
            click.echo(f"{name}, {mode}: {verdict} {figures}")
            exact &= verdict.is_exact
    sys.exit(not exact)


def _play(
    name: str,
    deployment: Deployment,
    brokers: list[Broker],
    records: list[KeyValue],
    rate: int,
    kills: int,
    seed: int,
) -> Figures:
    if name == "backlog":
        deployment.clients.produce(deployment.topics.pings, records)
        return scenarios.catching_up(deployment)
    if name == "broker":
        workers = scenarios.absent_at_start(deployment, brokers[0])
    else:
        workers = [worker.ready() for worker in deployment.start_all()]
    with deployment.flowing(records, rate):
        time.sleep(3)
        if name == "kills":
            return scenarios.kills(deployment, workers, kills, seed)
        if name == "scaling":
            return scenarios.scaling(deployment, workers, hold_s=5)
        if name == "freeze":
            return scenarios.freeze(deployment, workers)
        if name == "three-brokers":
            return scenarios.each_broker_killed(deployment, brokers)
        return {
            "restarted": scenarios.outage(workers, brokers[0], away_s=0, grace_s=30),
            "killed": scenarios.outage(workers, brokers[0], AWAY_S),
        }


main()
