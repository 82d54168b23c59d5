"""What a worker makes sure of in the cluster before it takes any partition."""

import asyncio

from nextfix.errors import NextfixError
from nextfix_services.kafka import layout
from nextfix_services.kafka.cluster import Cluster, connect
from nextfix_services.kafka.faults import FAULTS, WaitLog, raise_if_lasting
from nextfix_services.kafka.reader import Reader
from nextfix_services.kafka.topics import EARLIEST
from nextfix_services.worker.plan import Plan

_PAUSE_S = 1


async def preflight(plan: Plan) -> dict[int, int]:
    """Wait for Kafka, prepare the topics, and return where `--from` lies in each partition."""
    waiting = WaitLog("start-up")
    while True:
        try:
            async with connect(plan.connection) as cluster:
                await _prepare_topics(cluster, plan)
                await _check_drained(cluster, plan)
                if plan.start_ms == EARLIEST or "ingest" not in plan.services:
                    return {}
                partitions = range(await layout.width_of(cluster, plan.topics.pings))
                return await cluster.offsets(plan.topics.pings, partitions, plan.start_ms)
        except FAULTS as fault:
            raise_if_lasting(fault)
            waiting.note(fault)
        await asyncio.sleep(_PAUSE_S)


async def _prepare_topics(cluster: Cluster, plan: Plan) -> None:
    topics, sections = plan.topics, plan.sections()
    # An internal topic that its reader finds missing starts with one partition, unless it is to
    # spread the input. Its writer then widens it to match the input.
    for section in sections:
        spreads = section.source in (topics.pings, topics.keyed)
        await layout.create(cluster, topics, section.source, plan.partitions if spreads else 1)
    for section in sections:
        await layout.prepare(cluster, topics, section.source, section.outputs)
    if "monitor" in plan.services:
        await layout.create(cluster, topics, topics.reports, 1)


async def _check_drained(cluster: Cluster, plan: Plan) -> None:
    """Fusing stages skips the topic between them, and with it any prediction that waits there."""
    fused = [stage for section in plan.sections() for stage in section.stages[1:]]
    for stage in [stage for stage in fused if stage != "scorer"]:
        topic = plan.source_of(stage)
        for partition in await cluster.leaders(topic):
            first, end = await cluster.bounds(topic, partition)
            offset, _ = await cluster.committed(plan.topics.named(stage), topic, partition)
            async for unread in Reader(cluster, topic).read(
                partition, max(first, offset or 0), end
            ):
                if unread:
                    raise NextfixError(
                        f"{topic} still holds pings for a separate {stage}. Stop the stages "
                        f"before it, and let `nextfix run {stage}` finish them first"
                    )
