"""How options are declared, and the options that choose a model."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from nextfix.settings import DEFAULT_STEP_S, DEFAULT_STOP_S, MAX_STEP_S

F = TypeVar("F", bound=Callable[..., Any])


def option(flag: str, *names: str, **attributes: Any) -> Callable[[F], F]:
    """A click option `--some-name` that `NEXTFIX_SOME_NAME` also sets."""
    variable = "NEXTFIX_" + flag.removeprefix("--").replace("-", "_").upper()
    attributes.setdefault("show_default", True)
    return click.option(flag, *names, envvar=variable, **attributes)


step = option(
    "--step",
    "step_s",
    type=click.IntRange(1, MAX_STEP_S),
    help=f"Seconds between grid times. A trained model has its own; else {DEFAULT_STEP_S}.",
)
stop = option(
    "--stop",
    "stop_s",
    type=click.IntRange(1),
    default=DEFAULT_STOP_S,
    help="Seconds of standing still that end a trip, where the pings have no occupancy.",
)
device = option(
    "--device",
    type=click.Choice(["auto", "cpu", "gpu"]),
    default="auto",
    help="Where the model runs. auto takes a GPU if there is one.",
)
no_destinations = option("--no-destinations", is_flag=True, help="Positions alone.")


def loading(command: F) -> F:
    """The options with which a model is loaded."""
    return step(stop(device(no_destinations(command))))
