"""Drives a service: fetch, compute across all partitions at once, commit each partition."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from aiokafka import errors

from nextfix.errors import NextfixError
from nextfix_services import metrics
from nextfix_services.kafka import layout
from nextfix_services.kafka.cluster import Cluster, connect
from nextfix_services.kafka.faults import FAULTS, WaitLog, describe, raise_if_lasting
from nextfix_services.kafka.lane import Job, Lane
from nextfix_services.kafka.membership import Membership
from nextfix_services.kafka.reader import Reader
from nextfix_services.kafka.service import Batch

log = logging.getLogger(__name__)

# A transaction costs as much as hundreds of pings. So a round that was quick is followed by a
# pause, in which pings gather: it fills this time for each transaction, up to the longest.
PACE_S = 0.025
LONGEST_PACE_S = 0.1
SILENT_S = 5
"""A partition that no broker has answered for in this time makes the worker unready."""
RETRY_S = 1


class Runner:
    def __init__(self, job: Job, computer: Executor) -> None:
        """`computer` has one thread. Computing there leaves the event loop free for heartbeats."""
        self.job = job
        self.name = job.name
        self._computer = computer
        self._lanes: dict[int, Lane] = {}
        self._claims: dict[int, tuple[Lane, asyncio.Task[None]]] = {}
        self._assigned: set[int] | None = None
        self._newly_assigned = False
        self._claim_after = 0.0
        self._stopping = False
        self._turned_at = time.monotonic()
        self._woken: asyncio.Future[None] = asyncio.Future()

    def why_unready(self) -> str | None:
        if self._assigned is None:
            return "it has not joined its group"
        if missing := sorted(self._assigned - self._lanes.keys()):
            return f"it is taking over partitions {missing}"
        heard_at = min((lane.heard_at for lane in self._lanes.values()), default=self._turned_at)
        if time.monotonic() - heard_at > SILENT_S:
            return f"it has made no progress for {time.monotonic() - heard_at:.0f} s"
        return None

    def why_dead(self) -> str | None:
        stuck_s = time.monotonic() - self._turned_at
        is_stuck = stuck_s > self.job.service.stuck_s
        return f"it has been stuck for {stuck_s:.0f} s" if is_stuck else None

    def stop(self) -> None:
        self._stopping = self.job.service.closing = True
        self._wake()

    async def run(self) -> None:
        """Until `stop`. Waits out whatever may pass; raises NextfixError for what will not."""
        waiting = WaitLog(self.name)
        while not self._stopping:
            self._turned_at = time.monotonic()
            try:
                async with connect(self.job.connection) as cluster:
                    await self._session(cluster)
            except FAULTS as fault:
                raise_if_lasting(fault)
                waiting.note(fault)
                await asyncio.sleep(RETRY_S)

    async def _session(self, cluster: Cluster) -> None:
        reader = Reader(cluster, self.job.source, self.job.service.fetch_bytes)
        self._membership = Membership(self.job, self._on_assignment)
        member = asyncio.create_task(self._membership.stay(self.why_dead))
        try:
            while not self._stopping:
                self._turned_at, self._woken = time.monotonic(), asyncio.Future()
                if member.done():
                    member.result()
                await self._follow_assignment(cluster)
                if not self._lanes:
                    await cluster.leaders(self.job.source)  # a spare too must notice an outage
                await self._fetch(reader)
                started = time.monotonic()
                pace_s = min(PACE_S * await self._round(), LONGEST_PACE_S)
                await asyncio.sleep(started + pace_s - time.monotonic())
            # A last snapshot spares the next owner its replay.
            while not self.why_unready() and await self._round(closing=True):
                pass
        finally:
            self._assigned = None
            reader.close()
            member.cancel()
            await self._membership.leave()
            await asyncio.gather(*map(self._drop, {*self._lanes, *self._claims}))

    async def _fetch(self, reader: Reader) -> None:
        owners = {p: lane for lane in self._lanes.values() for p in lane.cursors}
        cursors = {p: lane.cursors[p] for p, lane in owners.items()}
        wanted = {p: at for lane in self._lanes.values() for p, at in lane.wanted().items()}
        for partition, fetched in (await reader.poll(wanted, self._woken)).items():
            cursor = cursors[partition]
            cursor.waiting += fetched.records
            cursor.position, cursor.end = fetched.position, fetched.end
            owners[partition].heard_at = time.monotonic()
        lag = sum(max(0, cursor.end - cursor.offset) for cursor in cursors.values())
        metrics.CONSUMER_LAG.labels(self.name).set(lag)

    async def _round(self, closing: bool = False) -> int:
        """Returns the number of transactions."""
        batches = {lane: lane.take() for lane in self._lanes.values()}
        if work := [batch for batch in batches.values() if any(batch.inputs.values())]:
            await self._compute(self.job.service.process, work)
        # One snapshot a round, so that they neither pile up in memory nor hold up the rest.
        saving = next((lane for lane in batches if lane.snapshot_due(closing)), None)
        commits = [
            self._commit(lane, batch, lane is saving)
            for lane, batch in batches.items()
            if lane is saving or lane.has_moved()
        ]
        await asyncio.gather(*commits)
        return len(commits)

    async def _commit(self, lane: Lane, batch: Batch, with_snapshot: bool) -> None:
        try:
            await lane.commit(batch, with_snapshot)
        except FAULTS as fault:
            metrics.TRANSACTIONS.labels(self.name, "aborted").inc()
            await self._give_up(lane.partition, fault)
        else:
            metrics.TRANSACTIONS.labels(self.name, "committed").inc()

    async def _give_up(self, partition: int, fault: BaseException) -> None:
        """Another worker may own the partition by now, so only the group can give it back."""
        raise_if_lasting(fault)
        fenced = isinstance(fault, errors.InvalidProducerEpoch)
        cause = "it was fenced" if fenced else describe(fault)
        self._log(logging.WARNING, partition, f"gives up partition {partition}: {cause}")
        self._claim_after = time.monotonic() + RETRY_S
        await self._drop(partition)
        if partition in (self._assigned or ()):
            self._membership.rejoin()

    def _on_assignment(self, partitions: set[int]) -> None:
        """Can fire in the middle of a round, so it only takes note."""
        self._assigned = partitions & {0} if self.job.service.whole_topic else partitions
        self._newly_assigned = True
        self._wake()

    async def _follow_assignment(self, cluster: Cluster) -> None:
        for partition, (_, claim) in list(self._claims.items()):
            if claim.done():
                try:
                    claim.result()
                except FAULTS as fault:
                    await self._give_up(partition, fault)
                else:
                    self._lanes[partition] = self._claims.pop(partition)[0]
                    self._log(logging.INFO, partition, f"owns partition {partition}")
        if not self._newly_assigned or self._assigned is None:
            return
        self._newly_assigned, assigned = False, self._assigned
        # The whole topic is claimed anew, as it may have grown.
        kept = set() if self.job.service.whole_topic else assigned
        await asyncio.gather(*map(self._drop, {*self._lanes, *self._claims} - kept))
        for partition in sorted(assigned - {*self._lanes, *self._claims}):
            self._log(logging.INFO, partition, f"takes over partition {partition}")
            lane = Lane(self.job, partition, cluster, self._compute)
            claim = asyncio.create_task(self._claim(lane, cluster))
            claim.add_done_callback(self._wake)
            self._claims[partition] = lane, claim

    async def _claim(self, lane: Lane, cluster: Cluster) -> None:
        await asyncio.sleep(self._claim_after - time.monotonic())  # a fault that repeats is paced
        job = self.job
        inputs = [lane.partition]
        if job.service.whole_topic:
            inputs = list(range(await layout.width_of(cluster, job.source)))
        # Partitions that were added to the input need their like in the outputs.
        while True:
            try:
                await layout.widen(cluster, job.source, job.outputs)
                break
            except NextfixError as cause:
                if not await layout.lack(cluster, job.outputs, max(inputs)):
                    break
                self._log(logging.ERROR, max(inputs), f"leaves a new partition unread: {cause}")
                await asyncio.sleep(10 * RETRY_S)
        await lane.claim(inputs)

    async def _drop(self, partition: int) -> None:
        lane = self._lanes.pop(partition, None)
        if partition in self._claims:
            lane, claim = self._claims.pop(partition)
            claim.cancel()
            await asyncio.gather(claim, return_exceptions=True)
        if lane:
            # Behind whatever a cancelled claim left running on that thread.
            self._computer.submit(self.job.service.release, partition)
            lane.close()

    async def _compute(self, function: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.wrap_future(self._computer.submit(function, *arguments))

    def _log(self, level: int, partition: int, event: str) -> None:
        log.log(
            level, "%s %s", self.name, event, extra={"service": self.name, "partition": partition}
        )

    def _wake(self, _: object = None) -> None:
        if not self._woken.done():
            self._woken.set_result(None)
