"""Three real brokers, each a controller too, that keep three copies of everything."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nextfix_services.broker import Broker, free_port

_REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.num.partitions": 3,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
}


@contextmanager
def three_brokers(folder: Path) -> Iterator[list[Broker]]:
    controllers = {node: f"127.0.0.1:{free_port()}" for node in (1, 2, 3)}
    voters = ",".join(f"{node}@{address}" for node, address in controllers.items())
    brokers = []
    with ExitStack() as stack:
        for node, controller in controllers.items():
            port = free_port()
            settings = _REPLICATED | {
                "node.id": node,
                "controller.quorum.voters": voters,
                "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://{controller}",
            }
            brokers.append(Broker(folder / f"node-{node}", port, settings))
            stack.callback(brokers[-1].stop)
        with ThreadPoolExecutor(3) as pool:  # none is ready before there is a quorum
            list(pool.map(Broker.start, brokers))
        yield brokers
