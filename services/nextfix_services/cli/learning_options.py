"""The options of the commands that train, archive and promote."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from nextfix.settings import KINDS
from nextfix_services.cli import options
from nextfix_services.cli.options import F, option


class Time(click.ParamType):
    """As epoch milliseconds."""

    name = "TIME"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            time = datetime.fromisoformat(value)
        except ValueError:
            self.fail(f"{value!r} is not a time like 2026-03-01 or 2026-03-01T08:00Z")
        return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)


def archive(text: str, required: bool = False) -> Callable[[F], F]:
    return option("--archive", metavar="DIR|URI", required=required, help=text)


store = option("--store", metavar="DIR|URI", required=True, help="The store of models.")
since = option("--since", "since_ms", type=Time(), help="Leave out earlier pings. UTC by default.")
until = option("--until", "until_ms", type=Time(), help="Leave out pings from this time on.")

_TRAINING = (
    option("--kind", type=click.Choice(KINDS), default=KINDS[0], help="The position model."),
    option(
        "--clusters", type=click.IntRange(1, 1000), help="The router's. Each kind has a default."
    ),
    options.no_destinations,
    option(
        "--places",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Points of interest for the destination model: lat, lon and category.",
    ),
    option(
        "--quick", is_flag=True, help="Train for seconds, not minutes, at some cost in accuracy."
    ),
    option(
        "--seed",
        type=click.IntRange(0, 2**31 - 1),
        default=0,
        help="The same seed, the same model.",
    ),
    options.device,
)


def training(command: F) -> F:
    for add_option in reversed(_TRAINING):
        command = add_option(command)
    return command
