"""nextfix tail"""

import signal
from contextlib import closing, suppress

import click

from nextfix_services.cli.kafka_options import Start, kafka_options
from nextfix_services.cli.options import option
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics


@click.command("tail")
@click.argument(
    "kind", type=click.Choice(["positions", "destinations", "rejected"]), default="positions"
)
@option(
    "--from",
    "start_ms",
    type=Start(),
    help="Where to start.  [default: the last few records]",
)
@option("--vehicle", help="Only this vehicle's records.")
@option("--limit", type=click.IntRange(1), help="Stop after this many.")
@kafka_options
def command(
    kind: str,
    start_ms: int | None,
    vehicle: str | None,
    limit: int | None,
    connection: Connection,
    topics: Topics,
) -> None:
    """Print predictions as they are published, one JSON record a line."""
    from nextfix_services.tools.tail import tail

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    polls = tail(connection, topics.named(kind), start_ms, vehicle)
    with suppress(KeyboardInterrupt), closing(polls):
        for records in polls:
            if shown := records[:limit]:
                click.echo(b"\n".join(shown))
            if limit and not (limit := limit - len(shown)):
                return
