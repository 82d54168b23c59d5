import gc
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from nextfix.models.folder import read_manifest
from nextfix.sources.feeds import ping_records
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.service import Batch
from nextfix_services.kafka.topics import Topics
from nextfix_services.worker.assembly import build
from nextfix_services.worker.plan import STAGES, Plan


@contextmanager
def left_in_cycles():
    """Yield a list that ends up with what the block made and only the collector can free."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    found = []
    try:
        yield found
        gc.collect()
        found += gc.garbage
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@pytest.mark.parametrize("services", [STAGES, STAGES[:1]])
def test_a_round_leaves_none_of_its_data_for_the_collector(pings, services):
    """A worker's collector seldom runs, so such data would pile up by the gigabyte."""
    plan = Plan(Connection("unused:9092"), Topics(), services)
    [ingest], _ = build(plan, read_manifest(plan.model))
    ingest.restore(0, None)
    records = [
        SimpleNamespace(key=None, value=value, offset=offset, timestamp=0)
        for offset, value in enumerate([*ping_records(pings), b"broken"])
    ]
    ingest.process([Batch(0, {0: records[:600]})])  # which compiles
    with left_in_cycles() as garbage:
        ingest.process([Batch(0, {0: records[600:]})])
        ingest.snapshot(0)
    assert not [found for found in garbage if type(found).__module__.startswith("nextfix")]
