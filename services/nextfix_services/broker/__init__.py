"""A real Apache Kafka on loopback, for the demo, the tests and `nextfix broker`."""

from nextfix_services.broker.node import Broker, free_port, local_broker

__all__ = ["Broker", "free_port", "local_broker"]
