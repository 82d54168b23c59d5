"""What one process runs: which stages are fused, and which topics they read and write.

This module is light, so that a wrong option or a missing right shows before any model is loaded.
"""

from dataclasses import dataclass, field
from itertools import groupby

from nextfix.errors import NextfixError
from nextfix.settings import DEAD_RECKONING, DEFAULT_STOP_S, MAX_VEHICLES
from nextfix.sources.options import FeedOptions
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS, EARLIEST, Topics

STAGES = ("ingest", "router", "predictor", "scorer")
SERVICES = (*STAGES, "monitor")
"""Those that run unless others are named."""
ALL_SERVICES = (*SERVICES, "archiver")
SESSION_TIMEOUT_S = 6
"""The least that brokers allow by default. A dead worker's partitions wait this long."""


@dataclass(frozen=True)
class Section:
    """Neighbouring stages in one process, with no topic between them."""

    stages: tuple[str, ...]
    source: str
    sink: str | None
    published: tuple[str, ...]

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*self.published, self.sink) if self.sink else self.published


@dataclass(frozen=True)
class Plan:
    """The options of `nextfix run`."""

    connection: Connection
    topics: Topics
    services: tuple[str, ...] = SERVICES
    model: str = DEAD_RECKONING
    step_s: int | None = None
    stop_s: int = DEFAULT_STOP_S
    device: str = "auto"
    no_destinations: bool = False
    encoding: str = "json"
    feed_options: FeedOptions = field(default_factory=FeedOptions)
    rekey: bool = False
    start_ms: int = EARLIEST
    partitions: int = DEFAULT_PARTITIONS
    max_vehicles: int = MAX_VEHICLES
    allow_reset: bool = False
    session_timeout_s: int = SESSION_TIMEOUT_S
    archive: str | None = field(default=None, repr=False)
    archive_every_s: float = 10
    retention_days: int = 30
    http_host: str = "127.0.0.1"
    http_port: int = 6066
    token: str | None = field(default=None, repr=False)
    tiles: str | None = None
    log_format: str = "auto"

    def __post_init__(self) -> None:
        if "archiver" in self.services and not self.archive:
            raise NextfixError("the archiver needs --archive")

    def source_of(self, stage: str) -> str:
        """The topic that a stage reads, unless it is fused with the one before."""
        topics = self.topics
        return {
            "rekey": topics.pings,
            "ingest": topics.keyed if self.rekey else topics.pings,
            "router": topics.resampled,
            "predictor": topics.routed,
            "scorer": topics.predicted,
        }[stage]

    def sections(self) -> list[Section]:
        topics = self.topics
        publishes = {
            "ingest": (topics.rejected, topics.fixes, topics.snapshots),
            "router": (),
            "predictor": (topics.positions, topics.destinations),
            "scorer": (topics.reports,),
        }
        sections = []
        if self.rekey and "ingest" in self.services:
            sections.append(Section(("rekey",), topics.pings, topics.keyed, ()))
        for chosen, neighbours in groupby(STAGES, self.services.__contains__):
            if chosen:
                stages = tuple(neighbours)
                following = STAGES[STAGES.index(stages[-1]) + 1 :]
                sink = self.source_of(following[0]) if following else None
                published = tuple(topic for stage in stages for topic in publishes[stage])
                sections.append(Section(stages, self.source_of(stages[0]), sink, published))
        if "archiver" in self.services:
            sections.append(Section(("archiver",), topics.fixes, None, ()))
        return sections
