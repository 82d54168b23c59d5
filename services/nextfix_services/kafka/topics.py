"""The names that one deployment uses in a cluster. All but the input start with its prefix."""

import re
from dataclasses import dataclass

from nextfix.errors import NextfixError

DEFAULT_INPUT = "gps.pings"
DEFAULT_PREFIX = "nextfix"


@dataclass(frozen=True)
class Topics:
    pings: str = DEFAULT_INPUT
    prefix: str = DEFAULT_PREFIX

    def __post_init__(self) -> None:
        for option, name in (("--input-topic", self.pings), ("--topic-prefix", self.prefix)):
            if not re.fullmatch(r"[a-zA-Z0-9._-]{1,230}", name):
                raise NextfixError(
                    f"{option} takes up to 230 letters, digits, dots, dashes and underscores, "
                    f"not {name!r}"
                )

    def named(self, name: str) -> str:
        """A topic, consumer group or transactional id of this deployment."""
        return f"{self.prefix.removesuffix('.')}.{name}"

    @property
    def positions(self) -> str:
        return self.named("positions")

    @property
    def destinations(self) -> str:
        return self.named("destinations")

    @property
    def rejected(self) -> str:
        return self.named("rejected")

    @property
    def keyed(self) -> str:
        """From the re-keying stage to ingest."""
        return self.named("keyed")

    @property
    def resampled(self) -> str:
        """From ingest to the router."""
        return self.named("resampled")

    @property
    def routed(self) -> str:
        """From the router to the predictor."""
        return self.named("routed")

    @property
    def predicted(self) -> str:
        """From the predictor to the scorer."""
        return self.named("predicted")

    @property
    def reports(self) -> str:
        """From the scorer to the monitor."""
        return self.named("reports")

    @property
    def snapshots(self) -> str:
        """Ingest's state."""
        return self.named("snapshots")
