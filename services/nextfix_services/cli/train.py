"""nextfix train"""

from pathlib import Path
from typing import Any

import click

from nextfix.sources.options import FileOptions
from nextfix.training.options import TrainOptions
from nextfix_services.cli import learning_options, options
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options


@click.command("train")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@option("--out", type=click.Path(path_type=Path), required=True, help="The model folder to write.")
@options.step
@options.stop
@learning_options.since
@learning_options.until
@learning_options.training
@file_options
def command(
    files: tuple[str, ...],
    out: Path,
    step_s: int | None,
    since_ms: int | None,
    until_ms: int | None,
    no_destinations: bool,
    file_options: FileOptions,
    **choices: Any,
) -> None:
    """Train a model on a fleet's past pings, and show its errors on the last of them.

    FILE may be an archive, which then gives the step.
    """
    from nextfix.evaluation.tables import print_errors
    from nextfix.learning.history import read_history
    from nextfix.learning.period import Period
    from nextfix.training.train import train_model

    pings, archived_step_s = read_history(files, file_options, Period.between(since_ms, until_ms))
    chosen = TrainOptions(
        step_s=step_s or archived_step_s,
        destinations=not no_destinations,
        timezone=file_options.timezone,
        **choices,
    )
    trained = train_model(pings, out, chosen)
    manifest = trained.manifest
    click.echo(trained.tally.summary())
    for note in trained.notes:
        click.echo(note)
    click.echo(
        f"Wrote {manifest.name} to {out}: a step of {manifest.settings.step_s} s, "
        f"trained on the {trained.model.device.upper()}.\n"
    )
    print_errors(manifest.held_out, on="on the last tenth of the data")
