"""nextfix broker"""

import signal
from contextlib import suppress
from pathlib import Path

import click

from nextfix_services.cli.options import option


@click.command("broker")
@option("--port", type=click.IntRange(1, 65535), default=9092, help="The port on 127.0.0.1.")
@option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the topics in this folder. Without it they are deleted at the end.",
)
@option("--maven-repository", help="The URL to download Kafka from, in place of Maven Central.")
def command(port: int, data: Path | None, maven_repository: str | None) -> None:
    """Run a single-node Apache Kafka on loopback until stopped."""
    from nextfix_services.broker import local_broker

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), local_broker(port, data, maven_repository) as broker:
        click.echo(f"Kafka is ready at {broker.bootstrap}")
        broker.wait()
