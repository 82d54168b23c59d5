"""Connecting to a cluster, and asking it about topics and offsets."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from aiokafka import errors
from aiokafka.client import AIOKafkaClient, CoordinationType
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest

from nextfix.errors import NextfixError
from nextfix_services.kafka.connection import CLIENT_ID, Connection
from nextfix_services.kafka.faults import FAULTS, Unreachable, check, describe, raise_if_lasting
from nextfix_services.kafka.stable_offsets import (
    UNSTABLE_OFFSET_COMMIT,
    StableOffsetRequest,
    UnstableOffset,
)
from nextfix_services.kafka.topics import EARLIEST, LATEST

T = TypeVar("T")

REQUEST_TIMEOUT_S = 15
RETRY_PAUSE_S = 0.2
_FIRST_PAUSE_S = 0.01


class Cluster:
    """aiokafka's admin client is not used: it creates a topic by asking about it, and takes a
    coordinator that is still loading for a group with no offsets."""

    def __init__(self, connection: Connection) -> None:
        options = connection.client_options()
        options |= {"client_id": CLIENT_ID, "request_timeout_ms": REQUEST_TIMEOUT_S * 1000}
        self.client = AIOKafkaClient(**options)
        del options["bootstrap_servers"]
        self.link_options = options

    async def ask_any(self, request: object) -> Any:
        return await retrying(lambda: self.client.send(self.client.get_random_node(), request))

    async def leaders(self, topic: str) -> dict[int, int]:
        """Each partition's broker, or -1. Empty if there is no such topic."""
        response = await self.ask_any(MetadataRequest([topic], allow_auto_topic_creation=False))
        code, _, _, partitions = response.topics[0]
        if code != errors.UnknownTopicOrPartitionError.errno:
            check(code, topic)
        return {partition: leader for _, partition, leader, *_ in partitions}

    async def offsets(self, topic: str, partitions: Iterable[int], time_ms: int) -> dict[int, int]:
        """Of each partition's first record at or after a time; its end if it has none."""

        async def ask(partition: int, at: int) -> int:
            leader = (await self.leaders(topic)).get(partition, -1)
            request = OffsetRequest(-1, 0, [(topic, [(partition, at)])])
            _, code, _, offset = (await self.client.send(leader, request)).topics[0][1][0]
            check(code, topic)
            return int(offset) if offset >= 0 else await ask(partition, LATEST)

        return {p: await retrying(partial(ask, p, time_ms)) for p in partitions}

    async def bounds(self, topic: str, partition: int) -> tuple[int, int]:
        """The offset of the first record that is kept, and that of the next to be written."""
        first = await self.offsets(topic, [partition], EARLIEST)
        end = await self.offsets(topic, [partition], LATEST)
        return first[partition], end[partition]

    async def coordinator(self, kind: int, key: str) -> int:
        """The broker in charge of a group or a transactional id."""
        try:
            return int(await self.client.coordinator_lookup(kind, key))
        except errors.BrokerResponseError as fault:
            raise type(fault)(key) from None

    async def committed(self, group: str, topic: str, partition: int) -> tuple[int | None, str]:
        """The group's offset, and the note that was committed with it."""

        async def ask() -> tuple[int | None, str]:
            node = await self.coordinator(CoordinationType.GROUP, group)
            response = await self.client.send(node, StableOffsetRequest(group, topic, partition))
            check(response.error_code, group)
            _, offset, _, note, code, _ = response.topics[0][1][0]
            if code == UNSTABLE_OFFSET_COMMIT:
                raise UnstableOffset(f"a transaction hangs on an offset of the group {group}")
            check(code, topic)
            return (offset if offset >= 0 else None), note or ""

        return await retrying(ask)


async def retrying(ask: Callable[[], Awaitable[T]], patience_s: float = REQUEST_TIMEOUT_S) -> T:
    """Ride out an election, a coordinator's move, or the end of the transaction before."""
    deadline, pause_s = time.monotonic() + patience_s, _FIRST_PAUSE_S
    while True:
        try:
            return await ask()
        except errors.KafkaError as fault:
            passes = fault.retriable or isinstance(fault, errors.ConcurrentTransactions)
            if not passes or time.monotonic() > deadline:
                raise
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, RETRY_PAUSE_S)


@asynccontextmanager
async def connect(connection: Connection) -> AsyncIterator[Cluster]:
    cluster = Cluster(connection)
    try:
        try:
            await cluster.client.bootstrap()
        except errors.KafkaConnectionError:
            raise await _why_not(connection) from None
        yield cluster
    finally:
        with suppress(*FAULTS):
            await cluster.client.close()


async def _why_not(connection: Connection) -> Exception:
    """aiokafka only says that it could not connect, so try once more and look."""
    options = connection.client_options()
    cause = "it did not answer at first"
    for host, port, _ in collect_hosts(options.pop("bootstrap_servers")):
        link = None
        try:
            link = await create_conn(host, port, request_timeout_ms=5000, **options)
            await link.send(MetadataRequest([]))
        except FAULTS as fault:
            if refusal := _refusal(connection, fault, greeted=link is not None):
                return NextfixError(f"Kafka at {host}:{port} {refusal}")
            # A proxy in front of a broker that is still starting hangs up too.
            hung_up = isinstance(fault, errors.KafkaError | ConnectionResetError)
            cause = "it hung up; check the TLS options" if hung_up else describe(fault)
        finally:
            if link:
                link.close()
    return Unreachable(f"cannot reach Kafka at {connection.bootstrap}: {cause}")


def _refusal(connection: Connection, fault: BaseException, greeted: bool) -> str | None:
    root = fault.__cause__ or fault
    if isinstance(fault, errors.SaslAuthenticationFailed):
        return f"refused the user {connection.sasl_username} or its password"
    if isinstance(fault, errors.UnsupportedSaslMechanismError | errors.IllegalSaslStateError):
        return f"does not take SASL {connection.sasl_mechanism}"
    if isinstance(root, ssl.SSLCertVerificationError):
        return f"has a TLS certificate that cannot be trusted: {root.verify_message}"
    if isinstance(root, ssl.SSLError) and not isinstance(root, ssl.SSLEOFError):
        return f"refused the TLS handshake: {root.reason}"
    if greeted and isinstance(fault, errors.KafkaConnectionError) and not connection.sasl_mechanism:
        return "wants a login: give --sasl-mechanism, --sasl-username and a password"
    return None


def run_once(work: Coroutine[Any, Any, T]) -> T:
    """For commands, which unlike services do not wait for Kafka to come back."""
    with user_errors():
        return asyncio.run(work)


@contextmanager
def user_errors() -> Iterator[None]:
    try:
        yield
    except Unreachable as fault:
        raise NextfixError(f"{fault}. `nextfix broker` starts one; --bootstrap names one") from None
    except (errors.KafkaError, TimeoutError) as fault:
        raise_if_lasting(fault)
        raise NextfixError(f"Kafka failed: {describe(fault)}") from fault
