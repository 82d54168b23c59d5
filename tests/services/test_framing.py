"""nextfix's batches against those of aiokafka's own builder and reader."""

import pytest
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from hypothesis import given
from hypothesis import strategies as st

from nextfix_services.kafka.framing import ANONYMOUS, Author, batches, whole_batches
from nextfix_services.kafka.outgoing import BATCH_BYTES, VALUE_BYTES, Outgoing

NOW_MS = 1_772_352_000_000
# The sizes at which a varint takes one more byte.
SIZES = st.sampled_from([0, 1, 57, 63, 64, 8191, 8192])
STRINGS = st.none() | st.binary(max_size=70) | SIZES.map(lambda size: b"x" * size)


@given(st.lists(st.tuples(STRINGS, STRINGS), min_size=1, max_size=40), st.booleans())
def test_a_batch_is_byte_for_byte_what_aiokafka_builds(records, transactional):
    [ours] = batches(Outgoing.of(records), NOW_MS, Author(2**40, 3, transactional), 17)
    theirs = DefaultRecordBatchBuilder(2, 0, transactional, 2**40, 3, 17, BATCH_BYTES)
    for offset, (key, value) in enumerate(records):
        theirs.append(offset, NOW_MS, key, value, [])
    assert (bytes(ours.data), ours.count) == (theirs.build(), len(records))


@given(st.lists(st.sampled_from([0, 1000, 450_000, VALUE_BYTES]), max_size=6), st.integers(0, 2))
def test_records_are_cut_into_batches_that_a_broker_takes(sizes, skipped):
    records = [(b"%d" % n, bytes([n]) * size) for n, size in enumerate(sizes)]
    whole, read = Outgoing.of([(b"skipped", None)] * skipped + records), []
    rest = Outgoing(whole.keys[skipped:], whole.values[skipped:])
    for batch in batches(rest, NOW_MS, ANONYMOUS, 0):
        parsed = MemoryRecords(bytes(batch.data)).next_batch()
        assert len(batch.data) <= BATCH_BYTES and parsed.validate_crc()
        assert parsed.base_sequence == len(read)
        read += [(record.key, record.value) for record in parsed]
    assert read == records


def test_offsets_count_on_through_a_batch_of_many_small_records():
    [batch] = batches(Outgoing.unkeyed([b""] * 20_000), NOW_MS, ANONYMOUS, 0)
    parsed = MemoryRecords(bytes(batch.data)).next_batch()
    assert [record.offset for record in parsed] == list(range(20_000))


@given(st.integers(0, 500), st.integers(0, 40))
def test_a_flipped_bit_is_found_and_a_batch_cut_short_is_left_for_the_next_fetch(bit, cut):
    [batch] = batches(Outgoing.unkeyed([b"x" * 100]), NOW_MS, ANONYMOUS, 0)
    sound = bytes(batch.data)
    damaged = bytearray(sound)
    damaged[17 + bit // 8] ^= 1 << bit % 8  # from the checksum on
    assert len(list(whole_batches(sound + sound + sound[:cut]))) == 2
    with pytest.raises(CorruptRecordException):
        list(whole_batches(sound + damaged))
