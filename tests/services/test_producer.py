"""nextfix's producers on a real broker, judged by what librdkafka reads."""

import asyncio
import random
from contextlib import closing

import pytest
from aiokafka import errors
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import EndTxnRequest

from nextfix_services.kafka import link
from nextfix_services.kafka.cluster import connect
from nextfix_services.kafka.link import Links
from nextfix_services.kafka.outgoing import VALUE_BYTES, Outgoing
from nextfix_services.kafka.producer import Producer
from nextfix_services.kafka.reader import Reader
from nextfix_services.kafka.transactions import TransactionalProducer


@pytest.fixture
def places(rig):
    topics = rig.topics.pings, rig.topics.positions
    for topic in topics:
        rig.create(topic)
    return [(topic, partition) for topic in topics for partition in (0, 1)]


def on_cluster(rig, work):
    async def run():
        async with connect(rig.plan.connection) as cluster:
            return await work(cluster)

    return asyncio.run(run())


def transactional(rig, cluster):
    return closing(TransactionalProducer(cluster, rig.topics.prefix, rig.topics.prefix))


def published(rig, places):
    """Offsets and values, by place."""
    found = {place: {} for place in places}
    for topic in {topic for topic, _ in places}:
        for message in rig.clients.read(topic):
            found[topic, message.partition()][message.offset()] = message.value()
    return found


def committed(rig):
    return on_cluster(rig, lambda c: c.committed(rig.topics.prefix, rig.topics.pings, 0))


@pytest.mark.parametrize("lost", ["nothing", "connections", "answers"])
def test_every_record_arrives_once_and_in_order(rig, places, monkeypatch, lost):
    chance, sent, ask = random.Random(1), {place: {} for place in places}, Links.ask

    async def lossy(links, broker, request, body=None):
        fails = chance.random() < 0.4
        if fails and lost == "connections":
            raise errors.KafkaConnectionError
        answer = await ask(links, broker, request, body)
        if fails and lost == "answers" and isinstance(request, ProduceRequest):
            links.close()
            raise link.Unanswered
        return answer

    def some_values():
        sizes = chance.choices([1, 100, 400_000, VALUE_BYTES], k=chance.randrange(5))
        return list(map(chance.randbytes, sizes))

    async def write(cluster):
        with transactional(rig, cluster) as producer:
            await producer.start()
            for number in range(6):
                values = {place: some_values() for place in chance.sample(places, 3)}
                placed = await producer.send({p: Outgoing.unkeyed(v) for p, v in values.items()})
                await producer.commit(rig.topics.pings, {0: number}, f"note {number}")
                for place, some in values.items():
                    sent[place] |= zip(placed.get(place, ()), some, strict=True)

    monkeypatch.setattr(Links, "ask", lossy)
    on_cluster(rig, write)
    assert all(sent.values()) and published(rig, places) == sent
    assert committed(rig) == (5, "note 5")


def test_a_successor_aborts_the_open_transaction_and_fences_its_producer(rig, places):
    place = places[-1]

    async def write(cluster):
        with transactional(rig, cluster) as old, transactional(rig, cluster) as new:
            await old.start()
            await old.send({place: Outgoing.unkeyed([b"old"])})
            await new.start()
            await new.send({place: Outgoing.unkeyed([b"new"])})
            with pytest.raises(errors.InvalidProducerEpoch):
                await old.send({place: Outgoing.unkeyed([b"late"])})
            await new.commit(rig.topics.pings, {0: 2}, "new")
            with pytest.raises(errors.InvalidProducerEpoch):
                await old.commit(rig.topics.pings, {0: 1}, "old")

    on_cluster(rig, write)
    assert list(published(rig, places)[place].values()) == [b"new"]
    assert committed(rig) == (2, "new")


def test_a_commit_that_arrives_late_does_not_end_the_next_transaction(rig, places, monkeypatch):
    place, held, ask = places[-1], [], link._Link.ask

    async def hold_the_first_commit(own, request, body):
        if isinstance(request, EndTxnRequest) and not held:
            held.append((own, request))
            raise TimeoutError
        return await ask(own, request, body)

    async def write(cluster):
        with transactional(rig, cluster) as old, transactional(rig, cluster) as new:
            await old.start()
            await old.send({place: Outgoing.unkeyed([b"old"])})
            with pytest.raises(errors.KafkaError, match="did not answer"):
                await old.commit(rig.topics.pings, {0: 1}, "old")
            await new.start()
            await new.send({place: Outgoing.unkeyed([b"half"])})
            [(slow, request)] = held
            with closing(slow):
                assert (await slow.ask(request, None)).error_code
            await new.start()

    monkeypatch.setattr(link._Link, "ask", hold_the_first_commit)
    on_cluster(rig, write)
    assert published(rig, places)[place] == {} and committed(rig) == (None, "")


def test_a_partition_takes_more_records_than_kafka_can_number(rig, places):
    values = [b"%d" % number for number in range(6)]

    async def write(cluster):
        with closing(Producer(cluster)) as producer:
            await producer.start()
            producer._written[places[0]] = 2**31 - 3  # a few days of a large fleet
            for start in (0, 2, 4):
                await producer.send({places[0]: Outgoing.unkeyed(values[start : start + 2])})

    on_cluster(rig, write)
    assert list(published(rig, places)[places[0]].values()) == values


def test_a_refused_batch_is_an_error_that_names_its_topic(rig, places):
    rig.create(narrow := rig.topics.reports, max_message_bytes=1000)

    async def write(cluster):
        with closing(Producer(cluster)) as producer:
            await producer.start()
            large = Outgoing.unkeyed([b"x" * 2000])
            await producer.send({places[0]: large, (narrow, 0): large})

    with pytest.raises(errors.MessageSizeTooLargeError, match=narrow):
        on_cluster(rig, write)


def test_answers_of_any_size_are_read_whole(rig, places):
    # Around the link's first buffer, and around the size from which records are not copied.
    sizes = [*range(3900, 4100, 7), *range(32_680, 32_710), VALUE_BYTES]
    values, (topic, partition) = list(map(random.Random(1).randbytes, sizes)), places[0]

    async def echo(cluster):
        with closing(Producer(cluster)) as producer, closing(Reader(cluster, topic)) as reader:
            await producer.start()
            for offset, value in enumerate(values):
                await producer.send({places[0]: Outgoing.unkeyed([value])})
                while not (fetched := await reader.poll({partition: offset})):
                    pass
                assert [record.value for record in fetched[partition].records] == [value]

    on_cluster(rig, echo)


def test_the_answer_to_an_abandoned_request_is_not_taken_for_the_next(rig, places):
    topic = places[0][0]

    async def ask_twice(cluster):
        broker = (await cluster.leaders(topic))[0]
        with closing(Links(cluster)) as links:
            await links.ask(broker, MetadataRequest([]))
            held = FetchRequest(1000, 1, 1000, 1, [(topic, [(0, 0, 1000)])])
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(links.ask(broker, held), 0.05)
            return await links.ask(broker, MetadataRequest([topic]))

    assert on_cluster(rig, ask_twice).topics[0][1] == topic


def test_a_worker_is_exact_when_each_kind_of_request_is_cut_off(rig, pings, monkeypatch):
    rig.start(partitions=1).ready()
    cut, ask = set(), link._Link.ask

    async def hang_up_after_sending(own, request, body):
        if type(request) not in cut:
            cut.add(type(request))
            asyncio.get_running_loop().call_soon(own._transport.abort)
        return await ask(own, request, body)

    monkeypatch.setattr(link._Link, "ask", hang_up_after_sending)
    rig.produce(pings)
    rig.drain()
    assert {FetchRequest, ProduceRequest, EndTxnRequest} < cut and rig.verdict(pings).is_exact
