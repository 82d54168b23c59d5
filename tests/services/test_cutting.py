"""However fetches cut the input, services get whole blocks and merged pings."""

from itertools import chain, pairwise
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from nextfix import wire
from nextfix.settings import TrackSettings
from nextfix.sources.feeds import Decoder
from nextfix.stages.resample import Resampler
from nextfix_services.chain import BlockService, Chain, as_records
from nextfix_services.kafka.service import Batch, Cursor
from nextfix_services.kafka.topics import Topics
from nextfix_services.rekey import Rekey
from tests.stages.tracks import dirty_pings


def deliveries(service, partitions, fetches):
    """Fetch `count` records of a partition at a time, and yield what the service is ready for."""
    cursors = {p: Cursor(0, len(records)) for p, records in enumerate(partitions)}
    to_the_end = [(p, len(records)) for p, records in enumerate(partitions)]
    for partition, count in chain(fetches, to_the_end):
        cursor = cursors[partition]
        fetched = partitions[partition][cursor.position : cursor.position + count]
        cursor.waiting += fetched
        cursor.position += len(fetched)
        yield [r for p, ready in service.ready(cursors).items() for r in cursors[p].take(ready)]


@given(st.lists(st.integers(1, 4), max_size=8), st.lists(st.tuples(st.just(0), st.integers(0, 5))))
def test_a_block_is_never_handed_over_in_part(parts_per_block, fetches):
    keys = [key for parts in parts_per_block for key in [*[b"more"] * (parts - 1), b"last"]]
    records = [SimpleNamespace(key=key, offset=n) for n, key in enumerate(keys)]
    handed = list(deliveries(BlockService("topic", Chain([], None)), [records], fetches))
    assert all(some[-1].key == b"last" for some in handed if some)
    assert list(chain(*handed)) == records


@given(
    st.lists(st.lists(st.integers(0, 50)).map(sorted), min_size=3, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5))),
)
def test_rekeying_never_goes_back_in_time(timestamps, fetches):
    partitions = [[SimpleNamespace(timestamp=t) for t in times] for times in timestamps]
    rounds = deliveries(Rekey(Topics(), Decoder()), partitions, fetches)
    times = [[record.timestamp for record in some] for some in rounds if some]
    assert all(max(earlier) <= min(later) for earlier, later in pairwise(times))
    assert sorted(chain(*times)) == sorted(chain(*timestamps))


@given(dirty_pings())
def test_a_block_comes_through_a_topic_as_it_was(pings):
    block, received = Resampler(TrackSettings()).process(pings), []
    sent = as_records(block)
    records = [
        SimpleNamespace(key=key.as_py(), value=value.as_py())
        for key, value in zip(sent.keys, sent.values, strict=True)
    ]
    stage = SimpleNamespace(name="next", process=lambda _, blocks: received.extend(blocks))
    BlockService("topic", Chain([stage], None)).process([Batch(0, {0: records})])
    assert list(map(wire.pack, received)) == [wire.pack(block)]
