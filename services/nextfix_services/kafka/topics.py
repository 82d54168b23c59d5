"""The names that one deployment uses in a cluster. All but the input start with its prefix."""

import re
from dataclasses import dataclass

from nextfix.errors import NextfixError

DEFAULT_INPUT = "gps.pings"
DEFAULT_PREFIX = "nextfix"
DEFAULT_PARTITIONS = 4
EARLIEST, LATEST = -2, -1
"""Kafka's own stand-ins for a time in a topic."""

_HOUR_MS = 3_600_000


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
        if self.pings in self._written():
            raise NextfixError(f"--input-topic cannot be {self.pings}: nextfix writes that topic")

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
    def fixes(self) -> str:
        """From ingest to the archiver."""
        return self.named("fixes")

    @property
    def snapshots(self) -> str:
        """Ingest's state."""
        return self.named("snapshots")

    def settings(self) -> dict[str, dict[str, str]]:
        """What each topic is created with."""
        return {self.pings: _kept_for(hours=7 * 24), **self._written()}

    def _written(self) -> dict[str, dict[str, str]]:
        public = (self.positions, self.destinations, self.rejected)
        internal = (self.keyed, self.resampled, self.routed, self.predicted)
        return {
            **{topic: _kept_for(hours=24) for topic in (*public, *internal)},
            self.fixes: _kept_for(hours=72),  # an archiver may be down for a weekend
            self.reports: _kept_for(hours=1),
            self.snapshots: {
                "cleanup.policy": "compact",
                "segment.bytes": str(128 << 20),
                "max.compaction.lag.ms": str(_HOUR_MS),
            },
        }


def _kept_for(hours: int) -> dict[str, str]:
    # Kafka deletes only closed segments, so one is closed every hour.
    retention = {"retention.ms": str(hours * _HOUR_MS), "segment.ms": str(_HOUR_MS)}
    return {"cleanup.policy": "delete", **retention}
