"""nextfix predict"""

from pathlib import Path

import click

from nextfix.sources.options import FileOptions
from nextfix_services.cli import options
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options


@click.command("predict")
@click.argument("model")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for positions.parquet, destinations.parquet and rejected.parquet.",
)
@options.loading
@file_options
def command(
    model: str,
    files: tuple[str, ...],
    out: Path,
    step_s: int | None,
    stop_s: int,
    device: str,
    no_destinations: bool,
    file_options: FileOptions,
) -> None:
    """Predict from files, with no broker. MODEL is a model folder, a store or dead-reckoning."""
    from nextfix.learning.store import opened
    from nextfix.models.folder import load_model
    from nextfix.offline import predict_files
    from nextfix.sources.files import Files

    with opened(model, step_s, stop_s) as manifest:
        inputs = Files(files, file_options)
        loaded = load_model(manifest, device, destinations=not no_destinations)
    tally = predict_files(loaded, inputs, out)
    click.echo(
        f"Wrote the predictions of {loaded.name}, made on the {loaded.device.upper()}, to {out}"
    )
    click.echo(tally.summary())
