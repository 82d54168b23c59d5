"""What is done to the workers while pings flow. Each scenario leaves every role running."""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.faults.deployment import Deployment, Role
from benchmarks.faults.process import Process, http_get, wait_until
from nextfix_services.broker import Broker

Figures = dict[str, object]
DURING_RECOVERY = 0.3
"""The share of kills that come while a worker takes over its partitions."""


def kills(deployment: Deployment, workers: list[Process], count: int, seed: int) -> Figures:
    """Each process is killed and replaced over and over, all of them side by side."""
    seats = list(zip(deployment.roles, workers, strict=True))
    if len(seats) == 1:
        seats.append((seats[0][0], deployment.start(seats[0][0])))
    turns = iter(range(count))

    def torment(number: int, role: Role, worker: Process) -> int:
        chance, recovering = random.Random(seed + number), 0
        for _ in turns:
            if chance.random() < DURING_RECOVERY:
                worker.wait_for("takes over partition|ready: ")
                time.sleep(chance.uniform(0, 0.1))
            else:
                worker.ready()
                time.sleep(chance.uniform(0, 2))
            worker.kill()
            recovering += "ready: " not in worker.log
            worker = deployment.start(role)
        return recovering

    with ThreadPoolExecutor(len(seats)) as pool:
        recovering = sum(pool.map(lambda seat: torment(seat[0], *seat[1]), enumerate(seats)))
    return {"kills": count, "during recovery": recovering}


def scaling(deployment: Deployment, workers: list[Process], hold_s: float) -> Figures:
    """From one worker in each role to three, and back to one that was not the first."""
    added = [*deployment.start_all(), *deployment.start_all()]
    for worker in added:
        worker.ready()
    for worker in [*workers, *added[: len(workers)]]:
        time.sleep(hold_s / len(workers))
        worker.stop()
    return {"takeovers": deployment.logged("owns partition")}


def freeze(deployment: Deployment, workers: list[Process]) -> Figures:
    """Each role's worker is frozen until another has all its partitions, and then let go."""
    partitions = len(deployment.clients.ends(deployment.topics.pings))
    for role, worker in zip(deployment.roles, workers, strict=True):
        worker.signal(signal.SIGSTOP)
        heir = deployment.start(role).ready()
        assert heir.log.count("owns partition") >= partitions
        time.sleep(1)
        worker.signal(signal.SIGCONT)
        worker.wait_for("gives up partition|waits for Kafka")
    return {"fenced": deployment.logged("it was fenced")}


def outage(workers: list[Process], broker: Broker, away_s: float, grace_s: float = 0) -> Figures:
    """The broker goes away. Workers must stay alive, say that they are not ready, and go on."""

    def all_answer(path: str, status: int) -> bool:
        return all(http_get(worker.url + path)[0] == status for worker in workers)

    broker.stop(grace_s)
    if away_s:
        time.sleep(away_s)
        wait_until(lambda: all_answer("/readyz", 503), "the workers to be unready")
        assert all_answer("/healthz", 200)
    broker.start()
    back = time.monotonic()
    wait_until(lambda: all_answer("/readyz", 200), "the workers to be ready")
    return {"ready again after s": round(time.monotonic() - back, 1)}


def absent_at_start(deployment: Deployment, broker: Broker) -> list[Process]:
    """The broker has not been started yet."""
    workers = deployment.start_all()
    for worker in workers:
        worker.wait_for("waits for Kafka")
    broker.start()
    return [worker.ready() for worker in workers]


def each_broker_killed(deployment: Deployment, brokers: list[Broker]) -> Figures:
    """One after another, so that every leader and coordinator is hit."""
    topics, resumed_s = deployment.topics, []
    with deployment.clients.watching(topics.named("ingest"), topics.pings) as committed:
        for broker in brokers:
            broker.stop()
            killed = time.monotonic()
            time.sleep(1)
            _wait_for_progress(committed)
            resumed_s.append(round(time.monotonic() - killed))
            broker.start()
            wait_until(deployment.clients.is_in_sync, "the replicas", every_s=1)
    return {"all partitions going again after s": resumed_s}


def _wait_for_progress(committed: Callable[[], dict[int, int]]) -> None:
    before = committed()
    wait_until(lambda: all(o > before[p] for p, o in committed().items()), "progress", every_s=0.2)


def catching_up(deployment: Deployment) -> Figures:
    """Start on a backlog, and note the workers' memory against the predictions published."""
    workers = [psutil.Process(worker.ready().pid) for worker in deployment.start_all()]
    samples = []
    with ThreadPoolExecutor(1) as pool:
        draining = pool.submit(deployment.wait_until_drained)
        while not draining.done():
            published = sum(deployment.clients.ends(deployment.topics.positions).values())
            samples.append((published, sum(w.memory_info().rss for w in workers) >> 20))
            time.sleep(0.1)
    peaks_mb = [0] * 4
    for published, used_mb in samples:
        quarter = 4 * published // (samples[-1][0] + 1)
        peaks_mb[quarter] = max(peaks_mb[quarter], used_mb)
    return {"peak MB in each quarter": peaks_mb}
