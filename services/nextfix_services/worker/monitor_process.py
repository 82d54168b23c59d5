"""The monitor as a child process, so that Faust and the map never slow the data path."""

import asyncio
import logging
import multiprocessing
import os
import sys
import threading
from contextlib import suppress
from multiprocessing.process import BaseProcess

from nextfix.errors import NextfixError
from nextfix_services.worker import heap
from nextfix_services.worker.logs import set_up_logs
from nextfix_services.worker.plan import Plan

log = logging.getLogger(__name__)

RESTART_PAUSE_S = 3
STOP_TIMEOUT_S = 8


async def keep_monitor(plan: Plan, worker_url: str | None) -> None:
    """Until cancelled. Predictions do not depend on the monitor, so its end only restarts it."""
    while True:
        child = multiprocessing.get_context("spawn").Process(target=_run, args=(plan, worker_url))
        child.start()
        try:
            await _ended(child)
        finally:
            child.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(_ended(child), STOP_TIMEOUT_S)
            child.kill()
            child.join()
        log.warning("the monitor ended with status %s; it is started again", child.exitcode)
        await asyncio.sleep(RESTART_PAUSE_S)


def serve_monitor(plan: Plan, worker_url: str | None) -> None:
    from nextfix_services.monitor.app import run_monitor  # Faust is slow to import

    host, port = plan.http_host, plan.http_port
    run_monitor(plan.connection, plan.topics, host, port, worker_url, plan.token, plan.tiles)


async def _ended(child: BaseProcess) -> None:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(child.sentinel, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(child.sentinel)


def _run(plan: Plan, worker_url: str | None) -> None:
    os.setsid()  # Ctrl-C is for the parent, which stops things in order
    heap.keep_freed_memory()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    set_up_logs(plan.log_format)
    try:
        serve_monitor(plan, worker_url)
    except NextfixError as error:
        log.error("%s", error)
        sys.exit(1)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
