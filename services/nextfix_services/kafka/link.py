"""Connections for the requests that carry records.

aiokafka opens each one and logs in. The socket is then taken over, as aiokafka would copy every
record four times on the way in and eight times on the way out.
"""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.admin import ApiVersionRequest
from aiokafka.protocol.types import Int32

from nextfix_services.kafka.cluster import REQUEST_TIMEOUT_S, Cluster
from nextfix_services.kafka.connection import CLIENT_ID
from nextfix_services.kafka.faults import FAULTS, describe

Pieces = Sequence[bytes | memoryview]

_SIZE_BYTES = 4
_SHORT_ANSWER_BYTES = 4096
_LONGEST_TEXT = 2**15 - 1


class Unanswered(errors.KafkaConnectionError):  # type: ignore[misc]
    """The request may have arrived, or may still do so."""


class Links:
    """One to each broker, opened when it is needed. Ask a broker one thing at a time."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._idle: dict[int, _Link] = {}

    async def ask(self, broker: int, request: Any, body: Pieces | None = None) -> Any:
        """`body` stands in for the request's own encoding. A fault of the link is retriable."""
        failure = errors.KafkaConnectionError
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT_S):
                link = await self._take(broker)
                failure = Unanswered
                answer = await link.ask(request, body)
        except FAULTS as fault:
            self._cluster.client.force_metadata_update()  # the broker may have moved
            raise failure(f"broker {broker}: {describe(fault)}") from fault
        self._idle[broker] = link
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[1].close()

    async def _take(self, broker: int) -> "_Link":
        if link := self._idle.pop(broker, None):
            if link.is_open():
                return link
            link.close()
        return await _Link.open(self._cluster, broker)


class _Link(asyncio.BufferedProtocol):
    def __init__(self, greeter: Any, transport: asyncio.Transport, versions: Any) -> None:
        self._greeter = greeter
        self._transport = transport
        self._versions = {key: (least, most) for key, least, most in versions}
        self._answer: asyncio.Future[memoryview] | None = None
        self._expect(_SHORT_ANSWER_BYTES)
        transport.set_protocol(self)

    @classmethod
    async def open(cls, cluster: Cluster, broker: int) -> Self:
        if not (address := cluster.client.cluster.broker_metadata(broker)):
            raise errors.StaleMetadata("its address is unknown")
        greeter = AIOKafkaConnection(address.host, address.port, **cluster.link_options)
        try:
            _, writer = await greeter.connect()
            versions = (await greeter.send(ApiVersionRequest())).api_versions
        except BaseException:
            greeter.close()
            raise
        return cls(greeter, writer.transport, versions)

    async def ask(self, request: Any, body: Pieces | None) -> Any:
        """Closes the link unless it is answered, so a late answer is never taken for the next."""
        try:
            versioned = request.prepare(self._versions)
            header = versioned.build_request_header(0, CLIENT_ID).encode()
            pieces = [header, *(body or [versioned.encode()])]
            self._answer = asyncio.Future()
            self._transport.writelines([Int32.encode(sum(map(len, pieces))), *pieces])
            answer = _Stream(await self._answer)
            versioned.parse_response_header(answer)
            return versioned.RESPONSE_TYPE.decode(answer)
        except BaseException:
            self.close()
            raise
        finally:
            self._answer = None

    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def close(self) -> None:
        self._transport.abort()
        self._greeter.close()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._inbox[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        if self._filled < _SIZE_BYTES:
            return
        inbox, end = self._inbox, _SIZE_BYTES + int.from_bytes(self._inbox[:_SIZE_BYTES])
        if end > len(inbox):
            self._expect(end, inbox[: self._filled])
        elif end <= self._filled:
            self._expect(_SHORT_ANSWER_BYTES)
            if self._answer and not self._answer.done():
                self._answer.set_result(inbox[_SIZE_BYTES:end])

    def connection_lost(self, exc: Exception | None) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(exc or ConnectionResetError("it hung up"))

    def _expect(self, size: int, start: bytes | memoryview = b"") -> None:
        self._inbox, self._filled = np.empty(size, np.uint8).data, len(start)
        self._inbox[: len(start)] = start


class _Stream:
    """An answer, for aiokafka to decode. Only records can be longer than a text: they stay put."""

    def __init__(self, data: memoryview) -> None:
        self._rest = data

    def read(self, size: int) -> bytes | memoryview:
        piece, self._rest = self._rest[:size], self._rest[size:]
        return piece if size > _LONGEST_TEXT else piece.tobytes()
