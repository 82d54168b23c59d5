"""A fleet of taxis on a street grid, for demos, tests and benchmarks.

The city is the same whatever the seed, so a model trained on one run can predict another: fast
avenues and slow side streets, traffic lights, and a few places where most trips end.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from nextfix.blocks import NOT_RECEIVED, Pings
from nextfix.table import Array

CENTRE = (41.88, -87.70)
START_MS = 1_772_352_000_000  # 2026-03-01T08:00:00Z
BLOCK_M = 200.0
STREETS = 41
"""In each direction."""
AVENUE_EVERY = 4
AVENUE_SPEED_MS, STREET_SPEED_MS = 13.0, 7.0
POPULAR = np.array([[20, 20], [4, 36], [36, 8], [12, 8], [32, 28], [8, 24], [24, 40], [28, 16]])
POPULAR_SHARES = np.array([0.22, 0.17, 0.12, 0.09, 0.07, 0.05, 0.04, 0.04])
LIGHT_CYCLE_S = 60.0
GPS_NOISE_M = 3.0
_METRES_PER_DEGREE = 111_195.0


def simulate(
    vehicles: int,
    duration_s: float,
    interval_s: float = 10,
    seed: int = 0,
    start_ms: int = START_MS,
) -> Pings:
    """Each vehicle reports once in every interval, at a phase of its own. In time order."""
    rounds = int(duration_s * 1000 // round(interval_s * 1000))
    return next(simulate_endlessly(vehicles, interval_s, seed, start_ms, rounds))


def simulate_endlessly(
    vehicles: int, interval_s: float = 10, seed: int = 0, start_ms: int = START_MS, rounds: int = 3
) -> Iterator[Pings]:
    """One continuous drive, in blocks of so many pings from each vehicle."""
    random = np.random.default_rng(seed)
    fleet = _Fleet(vehicles, random)
    interval_ms = round(interval_s * 1000)
    phase_ms = np.sort(random.integers(0, interval_ms, vehicles))
    if interval_ms % 1000 == 0:
        phase_ms -= phase_ms % 1000
    names = np.array([f"cab-{n + 1}" for n in range(vehicles)], object)
    size = rounds * vehicles

    for done in count(0, rounds):
        elapsed_ms = (done + np.arange(rounds)[:, None]) * interval_ms + phase_ms
        place_m = np.empty((rounds, vehicles, 2))
        occupied = np.empty((rounds, vehicles), np.int8)
        for index, now_ms in enumerate(elapsed_ms):
            place_m[index] = fleet.drive_until(now_ms / 1000)
            occupied[index] = fleet.occupied
        place_m += random.normal(-BLOCK_M * (STREETS // 2), GPS_NOISE_M, place_m.shape)
        east, north = place_m.reshape(-1, 2).T / _METRES_PER_DEGREE
        yield Pings(
            vehicle=np.tile(names, rounds),
            time_ms=start_ms + elapsed_ms.ravel(),
            lat=(CENTRE[0] + north).round(6),
            lon=(CENTRE[1] + east / np.cos(np.radians(CENTRE[0]))).round(6),
            occupied=occupied.ravel(),
            speed=np.full(size, np.nan, np.float32),
            heading=np.full(size, np.nan, np.float32),
            reason=np.zeros(size, np.uint8),
            source_offset=np.arange(size) + done * vehicles,
            received_ms=np.full(size, NOT_RECEIVED),
        )


class _Fleet:
    """Each taxi waits at a corner until `leaves_s`, and reaches the next one at `arrives_s`."""

    def __init__(self, size: int, random: np.random.Generator) -> None:
        self.random = random
        self.corner = random.integers(0, STREETS, (size, 2))
        self.move = np.zeros((size, 2), np.int64)
        self.goal = self._near(self.corner, 3)
        self.occupied = np.zeros(size, bool)
        self.pace = random.uniform(0.85, 1.15, size)
        self.leaves_s = np.full(size, -61.0)
        self.arrives_s = np.full(size, -60.0)  # under way by the first ping

    def drive_until(self, now_s: Array) -> Array:
        """Metres east and north of the city's south-west corner."""
        while len(due := np.flatnonzero(self.arrives_s <= now_s)):
            self._reach_corner(due)
        done = np.maximum(now_s - self.leaves_s, 0) / (self.arrives_s - self.leaves_s)
        place_m: Array = (self.corner + self.move * done[:, None]) * BLOCK_M
        return place_m

    def _reach_corner(self, taxis: Array) -> None:
        corner = self.corner[taxis] = self.corner[taxis] + self.move[taxis]
        at_goal = (corner == self.goal[taxis]).all(axis=1)
        self._change_passengers(taxis[at_goal])
        move = self._choose_street(corner, self.goal[taxis] - corner, self.move[taxis])
        northwards = move[:, 1] != 0
        turned = (move != self.move[taxis]).any(axis=1)
        self.move[taxis] = move

        on_avenues = corner % AVENUE_EVERY == 0
        # Where two avenues cross there is a light, red for the first half of each one's cycle.
        cycle = (self.arrives_s[taxis] / LIGHT_CYCLE_S + northwards / 2 + corner.sum(1) / 28) % 1
        wait_s = on_avenues.all(axis=1) * np.maximum(0.5 - cycle, 0) * LIGHT_CYCLE_S
        wait_s += at_goal * self.random.uniform(20, 60, len(taxis)) + turned * 2
        fast = np.where(northwards, on_avenues[:, 0], on_avenues[:, 1])
        speed = np.where(fast, AVENUE_SPEED_MS, STREET_SPEED_MS) * self.pace[taxis]
        speed *= self.random.uniform(0.92, 1.08, len(taxis))
        self.leaves_s[taxis] = self.arrives_s[taxis] + wait_s
        self.arrives_s[taxis] = self.leaves_s[taxis] + BLOCK_M / speed

    def _choose_street(self, corner: Array, to_go: Array, last_move: Array) -> Array:
        """Always towards the goal; by an avenue if there is one, and else mostly straight on."""
        towards = np.sign(to_go)
        appeal = 2.0 * (corner[:, ::-1] % AVENUE_EVERY == 0) + (towards == last_move)
        appeal += self.random.uniform(0, 1.2, appeal.shape)
        axis = np.where(towards == 0, -1, appeal).argmax(axis=1)
        move: Array = towards * np.eye(2, dtype=np.int64)[axis]
        return move

    def _change_passengers(self, taxis: Array) -> None:
        if not len(taxis):
            return
        here = self.corner[taxis]
        boarded = self.occupied[taxis] = ~self.occupied[taxis]
        choice = np.searchsorted(POPULAR_SHARES.cumsum(), self.random.random(len(taxis)))
        popular = POPULAR[choice % len(POPULAR)]
        to_popular = boarded & (choice < len(POPULAR)) & (np.abs(popular - here).sum(axis=1) > 4)
        elsewhere = self._near(here, np.where(boarded, 14, 8)[:, None])
        self.goal[taxis] = np.where(to_popular[:, None], popular, elsewhere)

    def _near(self, corner: Array, blocks: int | Array) -> Array:
        """Another corner, at most so many blocks away in each direction."""
        step = self.random.integers(1, blocks + 1, corner.shape)
        step *= self.random.choice([-1, 1], corner.shape)
        inside = (corner + step >= 0) & (corner + step < STREETS)
        return np.where(inside, corner + step, corner - step)
