"""nextfix run"""

from pathlib import Path
from typing import Any

import click

from nextfix.settings import DEAD_RECKONING, MAX_VEHICLES
from nextfix_services.cli import learning_options, options
from nextfix_services.cli.kafka_options import FILE, Start, kafka_options, partitions, read_secret
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import feed_options
from nextfix_services.worker import logs
from nextfix_services.worker.plan import ALL_SERVICES, SERVICES, Plan


@click.command("run")
@click.argument("services", nargs=-1, type=click.Choice(ALL_SERVICES), metavar="[SERVICE]...")
@option("--model", default=DEAD_RECKONING, help="A model folder, a store, or the built-in one.")
@options.loading
@option(
    "--encoding",
    type=click.Choice(["json", "msgpack"]),
    default=Plan.encoding,
    help="Of the records on the public topics.",
)
@option(
    "--from",
    "start_ms",
    type=Start(),
    default="earliest",
    help="Where a new deployment starts to read. A restart goes on where it stopped.",
)
@option(
    "--rekey",
    is_flag=True,
    help="Sort pings into partitions by vehicle first. For an input that is not keyed by vehicle.",
)
@partitions
@option(
    "--max-vehicles",
    type=click.IntRange(1),
    default=MAX_VEHICLES,
    help="Tracked in each partition. Pings of further vehicles are rejected.",
)
@option(
    "--allow-reset",
    is_flag=True,
    help="Where saved tracks or unread records are lost, go on from what is left.",
)
@option(
    "--session-timeout",
    "session_timeout_s",
    type=click.IntRange(2, 300),
    default=Plan.session_timeout_s,
    help="Seconds of silence after which a worker's partitions move to others.",
)
@learning_options.archive("Where the archiver writes.")
@option(
    "--archive-every",
    "archive_every_s",
    type=click.FloatRange(0, 300),
    default=Plan.archive_every_s,
    help="Seconds between the archiver's writes.",
)
@option(
    "--retention-days",
    type=click.IntRange(1),
    default=Plan.retention_days,
    help="The archiver deletes fixes that arrived longer ago.",
)
@option("--http-host", default=Plan.http_host, help="Where the map, metrics and health are served.")
@option(
    "--http-port",
    type=click.IntRange(0, 65535),
    default=Plan.http_port,
    help="Their port. 0 takes a free one.",
)
@option("--token", help="Guards the monitor's map and API. Needed off loopback.")
@option("--token-file", type=FILE, help="Holds that token.")
@option("--tiles", help="The URL template of map tiles to draw under the fleet.")
@option(
    "--log-format",
    type=click.Choice(logs.FORMATS),
    default=Plan.log_format,
    help="auto is text on a terminal, and JSON lines elsewhere.",
)
@kafka_options
@feed_options
def command(
    services: tuple[str, ...], token: str | None, token_file: Path | None, **settings: Any
) -> None:
    """Run services until stopped: ingest, router, predictor, scorer, monitor, archiver.

    With no name it runs the first five, and the archiver too if there is an --archive. Neighbouring
    stages in one process are fused, with no topic between them. To scale out, start more processes
    with the same services.
    """
    chosen = tuple(name for name in ALL_SERVICES if name in services)
    chosen = chosen or (ALL_SERVICES if settings["archive"] else SERVICES)
    plan = Plan(services=chosen, token=read_secret(token_file, token), **settings)

    from nextfix_services.worker.process import run

    run(plan)
