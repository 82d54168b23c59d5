"""The Faust app: one event per report, and the web server beside it."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import AsyncIterator

import faust
from aiokafka.errors import KafkaError

from nextfix.errors import NextfixError
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.monitor.access import check_exposure
from nextfix_services.monitor.server import web_app
from nextfix_services.monitor.state import State
from nextfix_services.monitor.transport import FAUST_LOG, Transport
from nextfix_services.web import serving

log = logging.getLogger(__name__)

TIDY_EVERY_S = 5
PATIENCE_S = 30
STOP_TIMEOUT_S = 5


class _ReadOnlyApp(faust.App):  # type: ignore[misc]
    """It writes to no topic and to no folder."""

    logger = FAUST_LOG

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka_producer = False
        enable_sensors = False

    def _create_directories(self) -> None:
        pass


def run_monitor(
    connection: Connection,
    topics: Topics,
    host: str,
    port: int,
    worker_url: str | None,
    token: str | None,
    tiles: str | None,
) -> None:
    """Serve until SIGINT or SIGTERM."""
    check_exposure(host, token)
    for library in ("aiokafka", "faust", "mode"):
        # They log every retry. What lasts or ends the app is told in one line, below.
        logging.getLogger(library).setLevel(logging.CRITICAL)

    async def serve() -> None:
        state = State()
        # A group of its own: monitors that shared one would each see a part of the fleet.
        group = topics.named(f"monitor.{socket.gethostname()}.{port}")
        app = _faust_app(connection, topics.reports, group, state)
        pages = web_app(state, app.consumer.lag, worker_url, token, tiles)
        async with serving(pages, host, port):
            await _run_until_signal(app, state)

    try:
        asyncio.run(serve())
    except KafkaError as error:
        raise NextfixError(
            f"the monitor cannot read {topics.reports} at {connection.bootstrap}: {error}"
        ) from error


def _faust_app(connection: Connection, topic: str, group: str, state: State) -> faust.App:
    app = _ReadOnlyApp(
        group,
        broker=[f"kafka://{server}" for server in connection.servers],
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_buffer_maxsize=64,  # a report may be near 1 MB
        stream_recovery_delay=0,
    )
    app.transport = Transport(app, connection.client_options())

    async def take_reports(reports: AsyncIterator[bytes]) -> None:
        async for report in reports:
            state.take(report)

    app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"))(take_reports)
    return app


async def _run_until_signal(app: faust.App, state: State) -> None:
    async def run() -> None:
        await app.start()
        await app.wait_until_stopped()

    tasks = [asyncio.create_task(job) for job in (run(), _keep_house(app, state))]
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, tasks[0].cancel)
    [ended, *_], _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    error = app.crash_reason or (None if ended.cancelled() else ended.exception())
    for task in tasks:
        task.cancel()
    # With Kafka away, Faust would retry its last commit forever, in a thread that it joins.
    deadline = threading.Timer(STOP_TIMEOUT_S, _end_now, [error])
    deadline.daemon = True
    deadline.start()
    await app.stop()
    deadline.cancel()
    if error:
        raise error


def _end_now(error: BaseException | None) -> None:
    log.warning("The monitor stops without an answer from Kafka. %s", error or "")
    os._exit(1 if error else 0)


async def _keep_house(app: faust.App, state: State) -> None:
    """Not a Faust timer, since those wait for the first assignment."""
    out_of_touch_s = 0
    while True:
        await asyncio.sleep(TIDY_EVERY_S)
        state.tidy()
        app.consumer.check()
        out_of_touch_s = out_of_touch_s + TIDY_EVERY_S if app.consumer.lag() is None else 0
        if out_of_touch_s == PATIENCE_S:
            log.warning(
                "The monitor has not heard from Kafka for %d s; it keeps trying.", PATIENCE_S
            )
