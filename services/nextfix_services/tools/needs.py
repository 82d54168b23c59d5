"""What a deployment needs of a cluster, for whoever administers it."""

import shlex
from dataclasses import dataclass

from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics


@dataclass(frozen=True)
class Acl:
    resource: str  # topic, group or transactional-id
    name: str
    prefixed: bool
    operations: tuple[str, ...]


def acls(topics: Topics) -> list[Acl]:
    """Read and Write each imply Describe."""
    prefix = topics.named("")
    return [
        Acl("topic", topics.pings, False, ("Read",)),
        Acl("topic", prefix, True, ("Read", "Write", "DescribeConfigs")),
        Acl("group", prefix, True, ("Read",)),
        Acl("transactional-id", prefix, True, ("Write",)),
    ]


def script(connection: Connection, topics: Topics, partitions: int, principal: str) -> str:
    """Commands for Kafka's own tools."""
    server = ["--bootstrap-server", connection.bootstrap]
    lines = ["# Topics. Each needs at least as many partitions as the input."]
    for topic, settings in topics.settings().items():
        command = ["kafka-topics.sh", *server, "--create", "--if-not-exists", "--topic", topic]
        command += ["--partitions", str(partitions)]
        command += [word for pair in settings.items() for word in ("--config", "=".join(pair))]
        lines.append(shlex.join(command))
    lines += ["", "# ACLs. `nextfix replay` and `nextfix forget` also need Write on the input."]
    for acl in acls(topics):
        command = ["kafka-acls.sh", *server, "--add", "--allow-principal", principal]
        command += [f"--{acl.resource}", acl.name]
        command += ["--resource-pattern-type", "prefixed" if acl.prefixed else "literal"]
        command += [word for operation in acl.operations for word in ("--operation", operation)]
        lines.append(shlex.join(command))
    return "\n".join(lines)
