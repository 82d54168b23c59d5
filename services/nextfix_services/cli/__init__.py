"""The `nextfix` command. Each subcommand is the module of that name, with a `command` in it.

Those modules import NumPy, polars, aiokafka and TensorFlow inside the command's body, so that
`--help` and a mistyped option answer at once.
"""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import click

from nextfix.errors import NextfixError

COMMANDS = (
    "demo",
    "broker",
    "run",
    "train",
    "predict",
    "evaluate",
    "inspect",
    "replay",
    "tail",
    "model",
    "retrain",
    "forget",
    "topics",
    "simulate",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NextfixError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nextfix")
def main() -> None:
    """Predict where each vehicle of a fleet will be, from GPS pings on Kafka or in files."""
    # The collector would walk TensorFlow's million objects again and again as they are imported,
    # and several times more at the exit.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    # NumPy and SciPy each start a thread for every core, which would spin for 2^28 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
