"""How fast nextfix is. Prints Markdown tables; with no PART it runs them all.

    python -m benchmarks.speed [PART]...

Run it on a machine that does nothing else.
"""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.speed.bench import Bench

PARTS = ("throughput", "latency", "stages", "commands", "devices")
_PAIR = {"nargs": 2, "type": click.Path(exists=True, path_type=Path), "metavar": "FOLDER FILE"}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS), metavar="[PART]...")
@click.option("--model", **_PAIR, help="A model and pings from its area. Else simulated ones.")
@click.option("--trips", **_PAIR, help="The same, for the job with destinations.")
@click.option("--scale", default=1.0, help="Shrinks the fleets, for a trial of the benchmark.")
@click.option("--block", default=40_000, help="Pings in one round of `stages`.")
@click.option("--only", multiple=True, help="Of `throughput`, the jobs with this in their name.")
def main(parts: tuple[str, ...], **options: Any) -> None:
    with TemporaryDirectory(prefix="nextfix-speed-") as scratch, ExitStack() as cleanup:
        bench = Bench(Path(scratch), cleanup, **options)
        for part in parts or PARTS:
            import_module(f"benchmarks.speed.{part}").run(bench)


if __name__ == "__main__":
    main()
