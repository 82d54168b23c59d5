"""What to say about rejects, so that a wrong feed raises one alarm and floods nothing.

Callers pass the time, in seconds on any steady clock.
"""

from collections.abc import Callable

import numpy as np

from nextfix.blocks import Block, Rejects
from nextfix.sources.advice import advice
from nextfix.sources.tally import Tally

REJECTS_PER_S = 100
REJECTS_BURST = 10_000
SAMPLE_PINGS = 20
WRONG_SHARE = 0.9
RECOVERED_SHARE = 0.5
QUIET_S = 600.0


class RejectCap:
    """A token bucket for the topic of rejects. The counts in metrics are never capped."""

    def __init__(self, per_s: float = REJECTS_PER_S, burst: int = REJECTS_BURST) -> None:
        self._per_s, self._burst = per_s, burst
        self._tokens = float(burst)
        self._filled_s: float | None = None
        self.withheld = 0

    def admit(self, rejects: Rejects, now_s: float) -> Rejects:
        """The rejects to publish, in order. Past the cap, each reason gets an equal share."""
        elapsed_s = 0 if self._filled_s is None else max(now_s - self._filled_s, 0)
        self._tokens = min(self._tokens + elapsed_s * self._per_s, self._burst)
        self._filled_s = now_s
        room = min(int(self._tokens), len(rejects))
        self._tokens -= room
        self.withheld += len(rejects) - room
        if room == len(rejects):
            return rejects
        by_reason = np.argsort(rejects.reason, kind="stable")
        reasons = rejects.reason[by_reason]
        rank = np.arange(len(reasons)) - np.searchsorted(reasons, reasons)
        return rejects[np.sort(by_reason[np.argsort(rank, kind="stable")[:room]])]


class FeedAlarm:
    """Watches one feed, over all of a worker's partitions."""

    def __init__(self) -> None:
        self.raised = False
        self._tally = Tally()
        self._quiet_until_s = -np.inf

    def observe(
        self, block: Block, now_s: float, explain: Callable[[int], str] | None = None
    ) -> str | None:
        """A line for the log when the feed goes wrong or recovers, and None at other times.

        `explain` gives the cause of the reject at an offset, without its values.
        """
        self._tally.add(block)
        faults = self._tally.faults
        wrong = sum(faults.values())
        seen = wrong + self._tally.accepted
        if seen < SAMPLE_PINGS:
            return None
        self._tally = Tally()
        if self.raised:
            self.raised = wrong > RECOVERED_SHARE * seen
            return None if self.raised else "the feed has recovered: its pings are accepted again"
        if wrong < WRONG_SHARE * seen or now_s < self._quiet_until_s:
            return None
        self.raised, self._quiet_until_s = True, now_s + QUIET_S
        reason = next(iter(faults))
        line = (
            f"the feed looks wrong: {wrong:,} of the last {seen:,} pings were rejected, "
            f"mostly as {reason.label}: {advice(reason)}"
        )
        offsets = block.rejects.source_offset[block.rejects.reason == reason]
        if len(offsets) and explain and (cause := explain(int(offsets[0]))):
            line += f". At offset {offsets[0]}, {cause}"
        return line
