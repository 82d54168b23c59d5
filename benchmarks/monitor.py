"""What the monitor costs: CPU time per ping, in the worker and in the monitor, and per request.

    python -m benchmarks.monitor [--vehicles 10000] [--block 1000]

The reports are those of dead reckoning on the simulated fleet, and go through a real Kafka.
The map is timed in the `chromium` on PATH.
"""

import json
import multiprocessing
import shutil
import time
from urllib.request import urlopen

import click
import psutil
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from playwright.sync_api import sync_playwright

from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.sources.simulator import simulate
from nextfix.stages.score import Scorer
from nextfix_services.broker import local_broker
from nextfix_services.broker.node import free_port
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.monitor.app import run_monitor
from nextfix_services.monitor.report import report_records

REPEATS = 10
FRAMES_A_SECOND = """async () => {
  const end = performance.now() + 5000;
  let frames = 0;
  while ((await new Promise(requestAnimationFrame)) < end) frames++;
  return frames / 5;
}"""


def make_reports(vehicles: int, pings: int, block_pings: int) -> tuple[list[bytes], int]:
    pipeline, scorer = Pipeline(load_model(read_manifest("dead-reckoning"))), Scorer(10)
    records, accepted, cpu_s = [], 0, 0.0
    for chunk in simulate(vehicles, 10 * pings / vehicles).chunks(block_pings):
        block = pipeline.process(chunk)
        scores = scorer.score(block)
        started = time.process_time()
        records += report_records(0, block, scores)
        cpu_s += time.process_time() - started
        accepted += len(block.fixes)
    print(f"worker: {cpu_s / accepted * 1e6:.2f} µs a ping")
    print(f"reports: {sum(map(len, records)) / accepted:.0f} bytes a ping")
    return records, accepted


def get(url: str) -> bytes:
    with urlopen(url) as response:
        return response.read()


def wait_for(url: str, accepted: int) -> None:
    while True:
        time.sleep(0.5)
        try:
            summary = json.loads(get(f"{url}/api/summary"))
        except OSError:
            continue
        if summary["lag"] == 0 and summary["pings"]["accepted"] == accepted:
            return


def measure(
    monitor: psutil.Process, url: str, bootstrap: str, reports: list[bytes], n: int
) -> None:
    def cpu_s() -> float:
        return sum(monitor.cpu_times()[:2])

    wait_for(url, 0)
    started = cpu_s()
    time.sleep(10)
    print(f"idle: {(cpu_s() - started) * 10:.1f}% of a core")

    started = cpu_s()
    producer = Producer({"bootstrap.servers": bootstrap})
    for record in reports:
        producer.produce(Topics().reports, record)
    producer.flush()
    wait_for(url, n)
    print(f"monitor: {(cpu_s() - started) / n * 1e6:.2f} µs a ping")
    print(f"memory: {monitor.memory_info().rss / 1e6:.0f} MB")

    [vehicle] = json.loads(get(f"{url}/api/vehicles?limit=1"))["vehicles"]
    nearest = "/api/nearest?lat=0&lon=0"
    for path in (f"/api/vehicles/{vehicle}", nearest, "/api/fleet", "/map/frame", "/metrics"):
        started = time.perf_counter()
        for _ in range(REPEATS):
            get(url + path)
        print(f"{path}: {(time.perf_counter() - started) / REPEATS * 1000:.1f} ms")


def measure_map(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        page.goto(url)
        page.wait_for_timeout(3000)
        rate = page.evaluate(FRAMES_A_SECOND)
        print(f"map: {rate:.0f} frames a second with {page.inner_text('#in-view')}")


@click.command(help=__doc__)
@click.option("--vehicles", default=10_000)
@click.option("--pings", default=1_000_000)
@click.option("--block", default=1000, help="Pings in a block.")
def main(vehicles: int, pings: int, block: int) -> None:
    reports, accepted = make_reports(vehicles, pings, block)
    with local_broker() as broker:
        admin = AdminClient({"bootstrap.servers": broker.bootstrap})
        admin.create_topics([NewTopic(Topics().reports, 1)])[Topics().reports].result()
        port = free_port()
        arguments = (Connection(broker.bootstrap), Topics(), "127.0.0.1", port, None, None, None)
        monitor = multiprocessing.get_context("spawn").Process(target=run_monitor, args=arguments)
        monitor.start()
        try:
            url = f"http://127.0.0.1:{port}"
            measure(psutil.Process(monitor.pid), url, broker.bootstrap, reports, accepted)
            measure_map(url)
        finally:
            monitor.terminate()
            monitor.join()


if __name__ == "__main__":
    main()
