"""nextfix simulate"""

from pathlib import Path

import click

from nextfix_services.cli.kafka_options import kafka_options, partitions
from nextfix_services.cli.options import option
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics


@click.command("simulate")
@option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A Parquet file to write.")
@option("--live", is_flag=True, help="Produce to the input topic in real time, until stopped.")
@option("--vehicles", type=click.IntRange(1, 100_000), default=200, help="The size of the fleet.")
@option("--hours", type=click.FloatRange(0.01, 1000), default=2, help="In the file, up to now.")
@option("--seed", type=click.IntRange(0), default=0, help="Other drives, in the same city.")
@partitions
@kafka_options
def command(
    out: Path | None,
    live: bool,
    vehicles: int,
    hours: float,
    seed: int,
    partitions: int,
    connection: Connection,
    topics: Topics,
) -> None:
    """Drive a fleet of simulated taxis, which report every 10 s, into a file or into Kafka."""
    if live == (out is not None):
        raise click.UsageError("give either --out FILE or --live")

    from nextfix_services.tools import simulation

    if out:
        click.echo(f"Wrote {simulation.write_history(out, vehicles, hours, seed):,} pings to {out}")
    else:
        click.echo(f"Producing the pings of {vehicles:,} vehicles to {topics.pings}")
        simulation.produce_live(connection, topics, partitions, vehicles, seed)
