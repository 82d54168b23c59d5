"""python -m benchmarks.papers FILE... prints the papers' tables as Markdown."""

from pathlib import Path

import click

from nextfix.errors import NextfixError
from nextfix.sources.options import FileOptions
from nextfix_services.cli.source_options import file_options


@click.command(context_settings={"show_default": True})
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--paper", type=click.Choice(["first", "second", "both"]), default="both")
@click.option("--step", "step_s", default=10, help="Seconds between resampled points.")
@click.option("--vehicle", help="First paper: whose busiest day. Else the busiest of all.")
@click.option("--day-epochs", default=120, help="First paper: passes over the day.")
@click.option("--examples", default=600_000, help="Second paper: about how many to learn from.")
@click.option("--fleet-epochs", default=6, help="Second paper: passes over them. It took 25.")
@click.option("--queries", default=10_000, help="Second paper: how many paths are predicted.")
@click.option("--clusters", multiple=True, default=[20, 100, 500], help="The last is the main one.")
@click.option("--geohash", type=click.IntRange(4, 8), default=7, help="Characters of a geohash.")
@click.option(
    "--model",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Second paper: a default model, in place of training one. The test follows its data.",
)
@file_options
def main(
    files: tuple[str, ...],
    paper: str,
    step_s: int,
    vehicle: str | None,
    day_epochs: int,
    examples: int,
    fleet_epochs: int,
    queries: int,
    clusters: tuple[int, ...],
    geohash: int,
    model: Path | None,
    file_options: FileOptions,
) -> None:
    """Rebuild the papers' comparisons on these pings, on one thread."""
    from nextfix.blocks import Pings
    from nextfix.models.backend import choose_device
    from nextfix.sources.files import read_pings

    choose_device("cpu", threads=1)
    from benchmarks.papers import first, second  # TensorFlow, now that it is configured

    try:
        pings = Pings.concat([Pings.empty(), *read_pings(files, file_options)])
        if paper != "second":
            day = first.busiest_day(pings, step_s, file_options.timezone or "UTC", vehicle)
            first.compare(day, step_s, day_epochs)
        if paper != "first":
            sizes = second.Sizes(examples, fleet_epochs, queries, clusters, geohash)
            second.compare(pings, step_s, sizes, model)
    except NextfixError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
