"""nextfix evaluate"""

import click

from nextfix.sources.options import FileOptions
from nextfix_services.cli import options
from nextfix_services.cli.source_options import file_options


@click.command("evaluate")
@click.argument("model")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.step
@options.stop
@options.device
@options.no_destinations
@file_options
def command(
    model: str,
    files: tuple[str, ...],
    step_s: int | None,
    stop_s: int,
    device: str,
    no_destinations: bool,
    file_options: FileOptions,
) -> None:
    """Show a model's errors beside the baselines. MODEL is a model folder, or dead-reckoning."""
    from nextfix.evaluation.errors import ErrorTotals
    from nextfix.evaluation.tables import print_errors
    from nextfix.models.folder import load_model, read_manifest
    from nextfix.offline import predicted_blocks
    from nextfix.sources.files import read_pings
    from nextfix.stages.score import Scorer

    loaded = load_model(read_manifest(model, step_s, stop_s), device, not no_destinations)
    scorer, totals = Scorer(loaded.settings.step_s), ErrorTotals(loaded.settings.step_s)
    for block in predicted_blocks(loaded, read_pings(files, file_options)):
        totals.add(scorer.score(block))
    print_errors(totals.summary(), on=f"by {loaded.name}")
