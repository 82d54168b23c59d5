"""nextfix train"""

from pathlib import Path
from typing import Any

import click

from nextfix.settings import KINDS
from nextfix.sources.options import FileOptions
from nextfix.training.options import TrainOptions
from nextfix_services.cli import options
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options


@click.command("train")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@option("--out", type=click.Path(path_type=Path), required=True, help="The model folder to write.")
@options.step
@options.stop
@option("--kind", type=click.Choice(KINDS), default=KINDS[0], help="The position model.")
@option("--clusters", type=click.IntRange(1, 1000), help="The router's. Each kind has a default.")
@options.no_destinations
@option(
    "--places",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Points of interest for the destination model: lat, lon and category.",
)
@option("--quick", is_flag=True, help="Train for seconds, not minutes, at some cost in accuracy.")
@option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="The same seed, the same model."
)
@options.device
@file_options
def command(
    files: tuple[str, ...],
    out: Path,
    no_destinations: bool,
    file_options: FileOptions,
    **choices: Any,
) -> None:
    """Train a model on a fleet's past pings, and show its errors on the last of them."""
    from nextfix.evaluation.tables import print_errors
    from nextfix.sources.files import read_pings
    from nextfix.training.train import train_model

    chosen = TrainOptions(
        destinations=not no_destinations, timezone=file_options.timezone, **choices
    )
    trained = train_model(read_pings(files, file_options), out, chosen)
    manifest = trained.manifest
    click.echo(trained.tally.summary())
    for note in trained.notes:
        click.echo(note)
    click.echo(
        f"Wrote {manifest.name} to {out}: a step of {manifest.settings.step_s} s, "
        f"trained on the {trained.model.device.upper()}.\n"
    )
    print_errors(manifest.held_out, on="on the last tenth of the data")
