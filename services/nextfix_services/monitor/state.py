"""All that the monitor knows. It is filled from reports alone, and kept only in memory."""

import logging
import time
from collections.abc import Callable

from nextfix import wire
from nextfix.settings import DEFAULT_STEP_S
from nextfix_services.monitor.fleet import MEMORY_S, Fleet
from nextfix_services.monitor.outlook import Outlook, clock_offset_ms
from nextfix_services.monitor.report import Report
from nextfix_services.monitor.scoreboard import Scoreboard

log = logging.getLogger(__name__)


class State:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._started_at = self._tidied_at = clock()
        self.fleet = Fleet(DEFAULT_STEP_S)
        self.scoreboard = Scoreboard()
        self.unreadable = 0
        self._alarmed = False
        self._offset_ms, self._offset_at = 0, 0.0

    def take(self, record: bytes) -> None:
        """A record that cannot be used is counted: it must not stop the ones behind it."""
        try:
            self._add(wire.unpack(Report, record))
        except Exception as error:
            self.unreadable += 1
            if self.unreadable == 1:
                log.warning(
                    "Skipping records on the reports topic that cannot be read (%s). "
                    "Do the scorer and the monitor run the same version?",
                    type(error).__name__,  # its text might quote a position
                )

    def tidy(self) -> None:
        """To be called every few seconds."""
        now = self.clock()
        self.scoreboard.fade(max(now - self._tidied_at, 0))
        self._tidied_at = now
        self.fleet.expire(now)
        split = self.fleet.split_vehicles(now)
        if split and not self._alarmed:
            log.warning(
                "The pings of %d vehicle(s) come through several partitions, so each has several "
                "tracks. Key the pings by vehicle with one partitioner, or run with --rekey.",
                split,
            )
        self._alarmed = split > 0

    def outlook(self) -> Outlook:
        now = self.clock()
        # Reading the fleet's clock takes a pass over it, so a large fleet's is read less often.
        if abs(now - self._offset_at) >= len(self.fleet.slots) // 10_000 * 0.01:
            self._offset_ms, self._offset_at = clock_offset_ms(self.fleet), now
        return Outlook(self.fleet, round(now * 1000) + self._offset_ms)

    def remembers_since(self) -> float:
        return max(self._started_at, self.clock() - MEMORY_S)

    def _add(self, report: Report) -> None:
        if report.step_s != self.fleet.step_s:
            # Leads and paths of different steps do not add up.
            self.fleet, self.scoreboard = Fleet(report.step_s), Scoreboard()
        now = self.clock()
        self.fleet.add(report, now)
        self.scoreboard.add(report, now)
