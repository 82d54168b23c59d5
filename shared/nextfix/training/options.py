"""What a user can choose about training."""

from dataclasses import dataclass
from pathlib import Path

from nextfix.errors import NextfixError
from nextfix.settings import DEFAULT_STOP_S, KINDS


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    step_s: int | None = None
    """None is a round value near the fleet's reporting interval."""
    stop_s: int = DEFAULT_STOP_S
    kind: str = KINDS[0]
    clusters: int | None = None
    """None is the kind's own default."""
    destinations: bool = True
    timezone: str | None = None
    """The fleet's own, for hours, weekdays and holidays. None is UTC."""
    places: Path | None = None
    quick: bool = False
    """Seconds of training in place of minutes, at some cost in accuracy."""
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise NextfixError(f"the kind must be one of {', '.join(KINDS)}, not {self.kind!r}")
