"""A worker's start, its health and its stop."""

import asyncio
import gc
import logging
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any

from nextfix.models.folder import Manifest
from nextfix.sources.feeds import Decoder
from nextfix_services import metrics
from nextfix_services.kafka.faults import FAULTS
from nextfix_services.kafka.lane import Job
from nextfix_services.kafka.runner import Runner
from nextfix_services.monitor.access import check_exposure, tile_origin
from nextfix_services.web import port_refused, serving, url
from nextfix_services.worker import heap
from nextfix_services.worker.assembly import build, warm_up
from nextfix_services.worker.chores import Chore
from nextfix_services.worker.follower import starting_manifest
from nextfix_services.worker.health import Problems, health_app
from nextfix_services.worker.logs import set_up_logs
from nextfix_services.worker.monitor_process import keep_monitor, serve_monitor
from nextfix_services.worker.plan import Plan
from nextfix_services.worker.preflight import preflight

log = logging.getLogger(__name__)

STOP_TIMEOUT_S = 10
"""For the last commit and snapshot. Cutting them short loses nothing, as a crash loses nothing."""
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(plan: Plan) -> None:
    """Until SIGINT or SIGTERM. Logs a line that starts with "ready" once it is working."""
    heap.keep_freed_memory()
    manifest = starting_manifest(plan)
    Decoder(plan.feed_options)  # refuses wrong options before any wait
    if "monitor" in plan.services:
        check_exposure(plan.http_host, plan.token)
        tile_origin(plan.tiles)
        plan = replace(plan, http_port=_usable_port(plan.http_host, plan.http_port))
    set_up_logs(plan.log_format)
    if plan.sections():
        asyncio.run(_until_signal(Worker(plan, manifest)))
    else:
        _run_monitor_alone(plan)
    log.info("stopped")


class Worker:
    def __init__(self, plan: Plan, manifest: Manifest) -> None:
        self._plan = plan
        self._manifest = manifest
        self._runners: list[Runner] = []
        self._stopping = asyncio.Event()
        self._computer = ThreadPoolExecutor(1, "compute")
        self._archivist = ThreadPoolExecutor(1, "archive")  # a slow disk must delay no prediction

    def why_dead(self) -> list[str]:
        return [f"{r.name}: {cause}" for r in self._runners if (cause := r.why_dead())]

    def why_unready(self) -> list[str]:
        if not self._runners:
            return ["starting"]
        return [f"{r.name}: {cause}" for r in self._runners if (cause := r.why_unready())]

    async def run(self) -> None:
        """Until `stop`."""
        asyncio.get_running_loop().set_exception_handler(_quiet_about_abandoned_clients)
        self._serving = asyncio.create_task(self._serve())
        with self._computer, self._archivist, suppress(asyncio.CancelledError):
            await self._serving

    def stop(self) -> None:
        log.info("stopping")
        if self._runners:
            self._stopping.set()
        else:
            self._serving.cancel()

    async def _serve(self) -> None:
        plan = self._plan
        with_monitor = "monitor" in plan.services
        # The monitor takes the public port, and passes on what this process says on a private one.
        host, port = ("127.0.0.1", 0) if with_monitor else (plan.http_host, plan.http_port)
        async with AsyncExitStack() as stack:
            health = serving(health_app(self.why_dead, self.why_unready), host, port)
            address = await stack.enter_async_context(health)
            start = await preflight(plan)
            if with_monitor:
                monitor = asyncio.create_task(keep_monitor(plan, address))
                stack.push_async_callback(_cancel, monitor)
                address = url(plan.http_host, plan.http_port)
            jobs, chores = await asyncio.wrap_future(self._computer.submit(self._jobs, start))
            self._runners = [
                Runner(job, self._archivist if job.name == "archiver" else self._computer)
                for job in jobs
            ]
            for chore in chores:
                stack.push_async_callback(_cancel, asyncio.create_task(chore.repeat()))
            announcing = asyncio.create_task(_announce(plan, self.why_unready, address))
            stack.push_async_callback(_cancel, announcing)
            await self._drive()

    def _jobs(self, start: dict[int, int]) -> tuple[list[Job], list[Chore]]:
        plan = self._plan
        services, chores = build(plan, self._manifest)
        jobs = [
            Job(
                service,
                section.stages[0],
                section.source,
                section.outputs,
                plan.connection,
                plan.topics,
                start if section.source == plan.topics.pings else {},
                plan.allow_reset,
                plan.session_timeout_s,
            )
            for section, service in zip(plan.sections(), services, strict=True)
        ]
        warm_up()
        heap.settle()
        return jobs, [*chores, Chore("collecting garbage", gc.collect, heap.COLLECT_EVERY_S)]

    async def _drive(self) -> None:
        """Until a signal, or until a runner cannot go on."""
        running = [asyncio.create_task(runner.run()) for runner in self._runners]
        signalled = asyncio.create_task(self._stopping.wait())
        for section in self._plan.sections():
            for stage in section.stages:
                metrics.SERVICE_UP.labels(stage).set_function(lambda: not self.why_dead())
        await asyncio.wait([*running, signalled], return_when=asyncio.FIRST_COMPLETED)
        for runner in self._runners:
            runner.stop()
        await asyncio.wait(running, timeout=STOP_TIMEOUT_S)
        await asyncio.gather(*map(_cancel, [*running, signalled]))


async def _announce(plan: Plan, why_unready: Problems, address: str) -> None:
    while why_unready() or ("monitor" in plan.services and not await _monitor_listens(plan)):
        await asyncio.sleep(0.1)
    log.info("ready: %s, at %s", ", ".join(plan.services), address)


async def _monitor_listens(plan: Plan) -> bool:
    try:
        _, writer = await asyncio.open_connection(plan.http_host, plan.http_port)
    except OSError:
        return False
    writer.close()
    return True


async def _until_signal(worker: Worker) -> None:
    def on_signal() -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # a second signal ends the process at once
        worker.stop()

    for number in _SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    await worker.run()


def _run_monitor_alone(plan: Plan) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        asyncio.run(preflight(plan))
        announcing = _announce(plan, list, url(plan.http_host, plan.http_port))
        threading.Thread(target=asyncio.run, args=(announcing,), daemon=True).start()
        serve_monitor(plan, worker_url=None)


def _usable_port(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as server:
            return int(server.getsockname()[1])
    except OSError as error:
        raise port_refused(host, port, error) from error


async def _cancel(task: asyncio.Task[Any]) -> None:
    """End a task, and raise what it failed with."""
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


def _quiet_about_abandoned_clients(loop: asyncio.AbstractEventLoop, event: dict[str, Any]) -> None:
    """A client that was given up leaves failed futures behind. Its fault has been logged."""
    if "exception" in event and not isinstance(event["exception"], FAULTS):
        loop.default_exception_handler(event)
