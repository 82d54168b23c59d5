"""nextfix topics"""

import click

from nextfix_services.cli.kafka_options import kafka_options, partitions
from nextfix_services.cli.options import option
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.tools.needs import script


@click.command("topics")
@partitions
@option("--principal", help="Whom the ACLs are for.  [default: User: and the SASL user]")
@kafka_options
def command(partitions: int, principal: str | None, connection: Connection, topics: Topics) -> None:
    """Print the topics, settings and ACLs that nextfix needs, as commands for Kafka's tools.

    It changes nothing, and does not connect. `nextfix run` checks them when it starts.
    """
    principal = principal or f"User:{connection.sasl_username or 'nextfix'}"
    click.echo(script(connection, topics, partitions, principal))
