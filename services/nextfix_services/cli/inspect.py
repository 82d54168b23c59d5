"""`nextfix inspect`: what nextfix makes of some files, or of a live topic."""

import click

from nextfix.errors import NextfixError
from nextfix.sources.options import FileOptions
from nextfix_services.cli.kafka_options import kafka_options
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@file_options
@option("--sample", type=click.IntRange(1), default=50_000, help="Records to read from a topic.")
@kafka_options
def command(
    files: tuple[str, ...],
    file_options: FileOptions,
    sample: int,
    connection: Connection,
    topics: Topics,
) -> None:
    """Show what is understood of files, or of the input topic.

    Lists the fields, vehicles, time span, interval and area, what would be rejected and why, and
    the options to add. With no FILE it samples the input topic, and changes nothing there.
    """
    from nextfix.sources.inspection import inspect_files, inspect_records

    if files:
        report, accepted = inspect_files(files, file_options)
    else:
        from nextfix_services.kafka.sample import sample_records

        records = sample_records(connection, topics.pings, sample)
        if not records:
            raise NextfixError(f"the topic {topics.pings} is empty")
        report, accepted = inspect_records(records, file_options)
    click.echo(report)
    if not accepted:
        raise NextfixError("no ping would be accepted")
