"""A producer whose records, and the offsets that they came from, take effect together."""

from collections.abc import Mapping
from typing import Any

from aiokafka import errors
from aiokafka.client import CoordinationType
from aiokafka.protocol.transaction import (
    AddOffsetsToTxnRequest,
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
    TxnOffsetCommitRequest,
)

from nextfix_services.kafka.cluster import Cluster
from nextfix_services.kafka.faults import check
from nextfix_services.kafka.framing import Author
from nextfix_services.kafka.link import Unanswered
from nextfix_services.kafka.outgoing import Outgoing, Place
from nextfix_services.kafka.producer import Producer, by_topic, patiently

TRANSACTION_TIMEOUT_S = 30
"""Only for a partition that nobody takes over: a successor aborts an open transaction at once."""


class TransactionalProducer(Producer):
    """A transaction opens by itself. One that fails is left for the next `start` to abort."""

    _transactional_id: str

    def __init__(self, cluster: Cluster, transactional_id: str, group: str) -> None:
        super().__init__(cluster)
        self._transactional_id = transactional_id
        self._group = group
        self._coordinators: dict[int, int] = {}

    async def start(self) -> None:
        """Fence the last producer of this id. Returns once its open transaction is settled."""
        request = InitProducerIdRequest(self._transactional_id, TRANSACTION_TIMEOUT_S * 1000)
        answer = await self._coordinate(request)
        self._author = Author(answer.producer_id, answer.producer_epoch, transactional=True)

    async def send(self, outputs: Mapping[Place, Outgoing]) -> dict[Place, range]:
        """A partition with no records is written nothing, but still needs the right to write."""
        if outputs:
            topics = list(by_topic(outputs).items())
            await self._coordinate(AddPartitionsToTxnRequest(*self._who(), topics))
        return await super().send(outputs)

    async def commit(self, topic: str, offsets: Mapping[int, int], note: str) -> None:
        """All that was sent, with the group's offsets in a topic."""
        name, producer_id, epoch = self._who()
        noted = [(topic, [(partition, offset, note) for partition, offset in offsets.items()])]
        await self._coordinate(AddOffsetsToTxnRequest(name, producer_id, epoch, self._group))
        await self._coordinate(TxnOffsetCommitRequest(name, self._group, producer_id, epoch, noted))
        await self._coordinate(EndTxnRequest(name, producer_id, epoch, True))

    def _who(self) -> tuple[str, int, int]:
        return self._transactional_id, self._author.producer_id, self._author.epoch

    async def _coordinate(self, request: Any) -> Any:
        kind, key = CoordinationType.TRANSACTION, self._transactional_id
        if isinstance(request, TxnOffsetCommitRequest):
            kind, key = CoordinationType.GROUP, self._group

        async def ask() -> Any:
            if kind not in self._coordinators:
                self._coordinators[kind] = await self._cluster.coordinator(kind, key)
            try:
                answer = await self._links.ask(self._coordinators[kind], request)
                self._check(answer)
            except Unanswered as fault:
                # Were it sent again, the first could still arrive and end a later transaction
                # halfway (KAFKA-17754). Only a successor's epoch makes that one harmless.
                raise errors.KafkaError(f"its coordinator did not answer: {fault}") from fault
            except errors.KafkaError as fault:
                if fault.retriable:
                    del self._coordinators[kind]  # it may have moved
                raise
            return answer

        return await patiently(ask)

    def _check(self, answer: Any) -> None:
        """An answer has one code, or one for each partition."""
        topics_with: dict[int, set[str]] = {getattr(answer, "error_code", 0): set()}
        for topic, partitions in getattr(answer, "errors", ()):
            for _, code in partitions:
                topics_with.setdefault(code, set()).add(topic)
        # This code only says that another partition failed.
        for code in sorted(topics_with, key=lambda c: c == errors.OperationNotAttempted.errno):
            if code == errors.GroupAuthorizationFailedError.errno:
                check(code, self._group)
            elif code == errors.TransactionalIdAuthorizationFailed.errno:
                check(code, self._transactional_id)
            else:
                check(code, ", ".join(sorted(topics_with[code])))
