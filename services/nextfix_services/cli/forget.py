"""nextfix forget"""

import click

from nextfix_services.cli import learning_options
from nextfix_services.cli.kafka_options import kafka_options
from nextfix_services.cli.options import option
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics

_ERASED = {
    "ingest": "Erased from the live tracks. New snapshots, the scorer and the monitor follow.",
    "archiver": "The archiver has erased its share of the archive.",
}


@click.command("forget")
@click.argument("vehicles", nargs=-1, required=True, metavar="VEHICLE...")
@learning_options.archive("An archive to erase from now, whether or not its archiver runs.")
@option(
    "--wait",
    "wait_s",
    type=click.FloatRange(0),
    default=20,
    help="Seconds to wait for the services to confirm. They will erase either way.",
)
@kafka_options
def command(
    vehicles: tuple[str, ...],
    archive: str | None,
    wait_s: float,
    connection: Connection,
    topics: Topics,
) -> None:
    """Erase vehicles from the services and the archive, and say what remains."""
    from nextfix.errors import NextfixError
    from nextfix.sources.values import vehicle_ids
    from nextfix_services.kafka.cluster import run_once
    from nextfix_services.tools.erasure import forget

    if not all(vehicles := vehicle_ids(vehicles)):
        raise NextfixError("no vehicle can have an id that is empty, too long or not printable")
    try:
        progress = run_once(forget(vehicles, connection, topics, wait_s))
        for service, erased in _ERASED.items():
            if progress.done.get(service):
                click.echo(erased)
            elif service in progress.done or service == "ingest":
                click.echo(f"Not confirmed by {service}, which erases when it reads the request.")
    finally:
        if archive:  # even with Kafka away
            _erase_from(archive, vehicles)

    click.echo("What remains:")
    for topic, time in progress.remains.items():
        click.echo(f"  Earlier records in the topic {topic}, {time}.")
    click.echo("  What models have learned from its fixes, until they are retrained and deleted.")
    click.echo("  Any copy that subscribers or backups hold. A new ping starts a new track.")


def _erase_from(location: str, vehicles: tuple[str, ...]) -> None:
    from nextfix.learning.archive import Archive

    archive = Archive(location)
    with archive.storage.user_errors():
        archive.require()
        count = archive.erase(vehicles)
    click.echo(f"{archive.storage} holds no fix of it any more; {count:,} were still there.")
