"""nextfix demo"""

import signal
import socket
from contextlib import ExitStack, suppress
from dataclasses import replace
from secrets import token_hex
from tempfile import TemporaryDirectory

import click
from click.core import ParameterSource

from nextfix.sources.options import FileOptions
from nextfix.training.options import TrainOptions
from nextfix_services.cli import options
from nextfix_services.cli.kafka_options import kafka_options
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.worker.plan import Plan


@click.command("demo")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@option(
    "--duration",
    "duration_s",
    type=click.IntRange(1, 86_400),
    default=60,
    help="Seconds for which the fleet plays.",
)
@option(
    "--http-port",
    type=click.IntRange(0, 65535),
    help=f"Of the live map.  [default: {Plan.http_port}, or else a free one]",
)
@options.step
@options.device
@options.no_destinations
@kafka_options
@file_options
def command(
    files: tuple[str, ...],
    duration_s: int,
    http_port: int | None,
    step_s: int | None,
    device: str,
    no_destinations: bool,
    connection: Connection,
    topics: Topics,
    file_options: FileOptions,
) -> None:
    """Train on the earlier part of the files, or on a simulated fleet, and predict the rest
    through Kafka. It starts a Kafka of its own unless --bootstrap names one."""
    from nextfix.sources.files import read_pings
    from nextfix_services.broker import local_broker
    from nextfix_services.tools import demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it also cleans up
    if files:
        fleet = demo.recorded_fleet(read_pings(files, file_options), duration_s)
    else:
        fleet = demo.simulated_fleet(duration_s)
    training = TrainOptions(
        step_s=step_s,
        destinations=not no_destinations,
        timezone=file_options.timezone,
        quick=True,
        device=device,
    )

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        given = click.get_current_context().get_parameter_source
        if given("bootstrap") == ParameterSource.DEFAULT:
            connection = Connection(stack.enter_context(local_broker()).bootstrap)
            click.echo(f"Apache Kafka is running at {connection.bootstrap}")
        else:
            # On a shared cluster, keep clear of a real deployment's topics and of earlier demos.
            prefix = f"{topics.prefix}-demo-{token_hex(3)}"
            topics = Topics(f"{prefix}.pings", prefix)
            click.echo(f"Using new topics that start with {prefix}")
        folder = stack.enter_context(TemporaryDirectory(prefix="nextfix-demo-"))
        plan = Plan(connection, topics, model=f"{folder}/model", device=device)
        demo.run_demo(fleet, duration_s, replace(plan, http_port=_port(http_port)), training)
        if not files:
            click.echo("The fleet was simulated, so these figures say nothing of a real one.")


def _port(wanted: int | None) -> int:
    from nextfix_services.broker import free_port

    if wanted is None:
        with suppress(OSError), socket.create_server((Plan.http_host, Plan.http_port)):
            return Plan.http_port
    return wanted or free_port()
