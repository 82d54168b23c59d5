"""The topics that a deployment needs: their settings, their creation, and the check at start."""

import asyncio
import logging
from collections.abc import Iterable

from aiokafka import errors
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.protocol.admin import (
    CreatePartitionsRequest,
    CreateTopicsRequest,
    DescribeConfigsRequest,
)

from nextfix.errors import NextfixError
from nextfix_services.kafka.cluster import REQUEST_TIMEOUT_S, RETRY_PAUSE_S, Cluster
from nextfix_services.kafka.faults import SEE_TOPICS, check
from nextfix_services.kafka.outgoing import BATCH_BYTES
from nextfix_services.kafka.topics import Topics

log = logging.getLogger(__name__)

_CLUSTER_DEFAULT = -1


async def prepare(cluster: Cluster, topics: Topics, source: str, outputs: Iterable[str]) -> None:
    """Create the outputs that are missing, and check the rest."""
    width = await width_of(cluster, source)
    for topic in outputs:
        await create(cluster, topics, topic, width)
        await _check_settings(cluster, topics, topic)
    await widen(cluster, source, outputs)


async def widen(cluster: Cluster, source: str, outputs: Iterable[str]) -> None:
    """Give each output at least as many partitions as the source."""
    width = await width_of(cluster, source)
    for topic in await lack(cluster, outputs, width - 1):
        request = CreatePartitionsRequest([(topic, (width, None))], REQUEST_TIMEOUT_S * 1000, False)
        _, code, _ = (await cluster.ask_any(request)).topic_errors[0]
        if code not in (0, errors.InvalidPartitionsError.errno):  # another worker came first
            raise NextfixError(
                f"{topic} needs {width} partitions like {source}, and Kafka refuses to add them: "
                f"{errors.for_code(code).__name__}. {SEE_TOPICS}"
            )
        await width_of(cluster, topic, at_least=width)


async def lack(cluster: Cluster, topics: Iterable[str], partition: int) -> list[str]:
    """Those of the topics that have no such partition."""
    return [topic for topic in topics if partition not in await cluster.leaders(topic)]


async def create(cluster: Cluster, topics: Topics, topic: str, partitions: int) -> None:
    """Unless it exists."""
    if await cluster.leaders(topic):
        return
    settings = list(topics.settings()[topic].items())
    request = CreateTopicsRequest(
        [(topic, partitions, _CLUSTER_DEFAULT, [], settings)], REQUEST_TIMEOUT_S * 1000, False
    )
    _, code, message = (await cluster.ask_any(request)).topic_errors[0]
    if not code:
        log.info("created topic %s with %d partitions", topic, partitions)
    elif errors.for_code(code).retriable:
        check(code, topic)
    elif code != errors.TopicAlreadyExistsError.errno:
        cause = (message or errors.for_code(code).__name__).rstrip(".")
        raise NextfixError(f"topic {topic} is missing and cannot be created: {cause}. {SEE_TOPICS}")
    await width_of(cluster, topic)


async def width_of(cluster: Cluster, topic: str, at_least: int = 1) -> int:
    """A topic's number of partitions. Each broker hears of a change in its own time."""
    async with asyncio.timeout(REQUEST_TIMEOUT_S):
        while (width := len(await cluster.leaders(topic))) < at_least:
            await asyncio.sleep(RETRY_PAUSE_S / 10)
    return width


async def read_settings(cluster: Cluster, topic: str, names: list[str]) -> dict[str, str]:
    request = DescribeConfigsRequest([(ConfigResourceType.TOPIC, topic, names)])
    code, *_, entries = (await cluster.ask_any(request)).resources[0]
    check(code, topic)
    return {name: value for name, value, *_ in entries}


async def _check_settings(cluster: Cluster, topics: Topics, topic: str) -> None:
    """Refuse only what would lose records or reject them. The rest is the operator's choice."""
    found = await read_settings(cluster, topic, ["cleanup.policy", "max.message.bytes"])
    policy = topics.settings()[topic]["cleanup.policy"]
    free = topic in (topics.positions, topics.destinations)
    if not free and found["cleanup.policy"] != policy:
        raise NextfixError(f"topic {topic} needs cleanup.policy={policy}. {SEE_TOPICS}")
    if int(found["max.message.bytes"]) < BATCH_BYTES:
        raise NextfixError(f"topic {topic} needs max.message.bytes of at least {BATCH_BYTES}")
