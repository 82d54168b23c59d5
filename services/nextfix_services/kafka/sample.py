"""A look at a topic that leaves no trace: no group, no offset, no topic created."""

from nextfix.errors import NextfixError
from nextfix.sources.record import Record
from nextfix_services.kafka.cluster import connect, run_once
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.reader import Reader
from nextfix_services.markers import is_marker


def sample_records(connection: Connection, topic: str, limit: int) -> list[Record]:
    """Up to `limit` of the newest records, shared out over the partitions and in order in each."""

    async def sample() -> list[Record]:
        async with connect(connection) as cluster:
            partitions = await cluster.leaders(topic)
            if not partitions:
                raise NextfixError(f"Kafka at {connection.bootstrap} has no topic {topic}")
            bounds = {p: await cluster.bounds(topic, p) for p in partitions}
            records: list[Record] = []
            # The smallest first, so that the rest take up the share that it leaves.
            by_size = sorted(bounds, key=lambda p: bounds[p][1] - bounds[p][0])
            for done, partition in enumerate(by_size):
                first, end = bounds[partition]
                share = (limit - len(records)) // (len(bounds) - done)
                reader = Reader(cluster, topic)
                async for poll in reader.read(partition, max(first, end - share), end):
                    records += [record for record in poll if not is_marker(record)]
            return records

    return run_once(sample())
