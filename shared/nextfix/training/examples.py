"""What models learn from: ingest's own windows, each with what then happened."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextfix.blocks import Block, Windows
from nextfix.geo import offset_m, wrap_degrees
from nextfix.jit import compiled
from nextfix.settings import PATH_POINTS
from nextfix.stages.track import hop_m, point_at, put
from nextfix.table import Array

REAL_FIXES = 3


@dataclass(frozen=True)
class PathExamples:
    """What is unknown is NaN."""

    windows: Windows
    futures: Array  # (n, PATH_POINTS, 2) offsets at the grid times
    real_fixes: Array  # (n, REAL_FIXES, 3) offset and lead in s, of fixes about 1, 2, ... steps on

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: slice | Array) -> "PathExamples":
        return PathExamples(self.windows[rows], self.futures[rows], self.real_fixes[rows])

    @classmethod
    def concat(cls, parts: Sequence["PathExamples"]) -> "PathExamples":
        return cls(
            Windows.concat([part.windows for part in parts]),
            np.concatenate([part.futures for part in parts]),
            np.concatenate([part.real_fixes for part in parts]),
        )

    def chunks(self, rows: int = 16_384) -> list["PathExamples"]:
        """At least one."""
        return [self[start : start + rows] for start in range(0, max(len(self), 1), rows)]


def path_examples(block: Block, longest_gap_s: float) -> PathExamples:
    """The block holds whole stretches of vehicles, one after another. A grid time is known if
    fixes no further apart than `longest_gap_s` enclose it."""
    fixes = block.fixes
    follows_on = fixes.follows_on & (fixes.vehicle == np.roll(fixes.vehicle, 1))
    track = fixes.points(), follows_on, np.flatnonzero(fixes.has_window), block.step_s * 1000
    futures = _futures(*track, longest_gap_s * 1000)
    examples = PathExamples(block.windows, futures, _real_fixes(*track))
    return examples[np.flatnonzero(~np.isnan(futures[:, :, 0]).all(axis=1))]


@compiled
def _real_fixes(points: Array, follows_on: Array, origins: Array, step_ms: int) -> Array:
    found = np.full((len(origins), REAL_FIXES, 3), np.nan, np.float32)
    for row, origin in enumerate(origins):
        for later in range(origin + 1, len(points)):
            lead_ms = points[later, 0] - points[origin, 0]
            steps = round(lead_ms / step_ms)
            if not follows_on[later] or steps > REAL_FIXES:
                break
            rival_ms = found[row, steps - 1, 2] * 1000
            if steps and not abs(rival_ms - steps * step_ms) <= abs(lead_ms - steps * step_ms):
                east, north = hop_m(point_at(points[origin]), point_at(points[later]))
                put(found[row, steps - 1], (east, north, lead_ms / 1000))
    return found


@compiled
def _futures(
    points: Array, follows_on: Array, origins: Array, step_ms: int, longest_gap_ms: float
) -> Array:
    futures = np.full((len(origins), PATH_POINTS, 2), np.nan, np.float32)
    for row, origin in enumerate(origins):
        after = origin + 1
        for point in range(PATH_POINTS):
            time_ms = (int(points[origin, 0]) // step_ms + point + 1) * step_ms
            while after < len(points) and follows_on[after] and points[after, 0] < time_ms:
                after += 1
            if after == len(points) or not follows_on[after]:
                break
            gap_ms = points[after, 0] - points[after - 1, 0]
            if gap_ms <= longest_gap_ms:
                early = (points[after, 0] - time_ms) / gap_ms
                lat = points[after, 1] + early * (points[after - 1, 1] - points[after, 1])
                lon = points[after, 2] + early * wrap_degrees(
                    points[after - 1, 2] - points[after, 2]
                )
                east, north = offset_m(points[origin, 1], points[origin, 2], lat, lon)
                futures[row, point, 0], futures[row, point, 1] = east, north
    return futures
