"""nextfix evaluate"""

from pathlib import Path

import click

from nextfix.sources.options import FileOptions
from nextfix_services.cli import learning_options, options
from nextfix_services.cli.options import option
from nextfix_services.cli.source_options import file_options


@click.command("evaluate")
@click.argument("model")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@option("--against", multiple=True, metavar="MODEL", help="Another model to score. Repeatable.")
@option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="An HTML page to write, with plots, a map and sample tracks.",
)
@options.loading
@learning_options.since
@learning_options.until
@file_options
def command(
    model: str,
    files: tuple[str, ...],
    against: tuple[str, ...],
    report: Path | None,
    step_s: int | None,
    stop_s: int,
    device: str,
    no_destinations: bool,
    since_ms: int | None,
    until_ms: int | None,
    file_options: FileOptions,
) -> None:
    """Show errors beside the baselines. MODEL is a model folder, a store or dead-reckoning."""
    from nextfix.evaluation.comparison import compare, load_together
    from nextfix.evaluation.tables import comparison_tables, print_table
    from nextfix.learning.history import read_history
    from nextfix.learning.period import Period

    if report:
        from nextfix.evaluation.report import check_report_path, write_report

        check_report_path(report)
    pings, _ = read_history(files, file_options, Period.between(since_ms, until_ms))
    models = load_together([model, *against], step_s, stop_s, device, not no_destinations)
    comparison = compare(models, pings)
    try:
        for table in comparison_tables(*comparison.frames()):
            print_table(table.title, table.columns, table.rows)
    finally:  # even if the tables went to a reader that has left, such as `head`
        if report:
            write_report(comparison, report)
    if report:
        click.echo(f"Wrote {report}")
    click.echo(comparison.tally.summary())
