"""Version 7 of Kafka's OffsetFetch request (KIP-447), which aiokafka lacks.

Earlier versions answer with the last offset that the coordinator has applied, even while a
transaction that moves it is still being settled. This one reports that instead.
"""

from aiokafka import errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

UNSTABLE_OFFSET_COMMIT = 88
_TEXT = CompactString("utf-8")
_TAGS = ("tags", TaggedFields)


class UnstableOffset(errors.KafkaError):  # type: ignore[misc]
    retriable = True


class _Response(Response):  # type: ignore[misc]
    API_KEY = 9
    API_VERSION = 7
    _PARTITIONS = CompactArray(
        ("partition", Int32),
        ("offset", Int64),
        ("leader_epoch", Int32),
        ("metadata", _TEXT),
        ("error_code", Int16),
        _TAGS,
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("topics", CompactArray(("topic", _TEXT), ("partitions", _PARTITIONS), _TAGS)),
        ("error_code", Int16),
        _TAGS,
    )


class _Request(RequestStruct):  # type: ignore[misc]
    API_KEY = 9
    API_VERSION = 7
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _Response
    SCHEMA = Schema(
        ("group", _TEXT),
        ("topics", CompactArray(("topic", _TEXT), ("partitions", CompactArray(Int32)), _TAGS)),
        ("require_stable", Boolean),
        _TAGS,
    )


class StableOffsetRequest(Request[_Request]):  # type: ignore[misc]
    API_KEY = 9

    def __init__(self, group: str, topic: str, partition: int) -> None:
        self._request = _Request(group, [(topic, [partition], {})], True, {})

    def build(self, request_struct_class: type[_Request]) -> _Request:
        return self._request
