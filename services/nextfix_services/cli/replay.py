"""nextfix replay"""

import math
from typing import Any

import click

from nextfix.sources.options import FileOptions
from nextfix_services.cli.kafka_options import kafka_options, partitions
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options


@click.command("replay")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@option(
    "--speed",
    type=click.FloatRange(0),
    default=1,
    help="Times faster than the pings' own pace. 0 sends them all at once.",
)
@option("--shift-to-now", is_flag=True, help="Move the pings' times up to the present.")
@partitions
@kafka_options
@file_options
def command(files: tuple[str, ...], file_options: FileOptions, **settings: Any) -> None:
    """Produce the pings in files to the input topic, in time order and keyed by vehicle."""
    if math.isnan(settings["speed"]):
        raise click.BadParameter("it must be a number", param_hint="--speed")

    from nextfix.progress import progress
    from nextfix.sources.files import read_pings
    from nextfix.sources.tally import Tally
    from nextfix_services.tools.replay import replay

    blocks, tally = list(read_pings(files, file_options)), Tally()
    for block in blocks:
        tally.add_reasons(block.reason)
    with progress("Replaying", tally.accepted) as advance:
        sent = replay(blocks, on_sent=advance, **settings)
    left_out = ", ".join(f"{reason.label} {count:,}" for reason, count in tally.rejected.items())
    click.echo(
        f"sent {sent:,} pings to {settings['topics'].pings}"
        + (f"; left out rows that could not be read ({left_out})" if left_out else "")
    )
