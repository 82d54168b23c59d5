"""The built-in model: every vehicle keeps its velocity, and a parked one stays where it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextfix.blocks import Fallback, Forecast, Windows
from nextfix.motion import may_be_jitter, speed_ms
from nextfix.paths import leads_s
from nextfix.settings import MOVING_SPEED_MS
from nextfix.table import Array

GPS_NOISE_M = 10.0
RADIUS_RULE = (0.77, 1.15, 3.66, 0.45, 1.02)
"""Fitted to four taxi fleets by benchmarks/radius_rule.py."""


@dataclass(frozen=True)
class DeadReckoning:
    step_s: int

    def forecast(self, windows: Windows, clusters: Array | None = None) -> Forecast:
        leads = leads_s(windows.time_ms, self.step_s)
        speed = speed_ms(windows)
        is_fast = speed >= MOVING_SPEED_MS
        goes_on = is_fast & ~may_be_jitter(windows, among=is_fast)
        velocity = windows.velocity * goes_on[:, None]
        return Forecast(
            offsets=velocity[:, None, :] * leads[:, :, None],
            radius_m=radius_m(speed[:, None], leads),
            fallback=np.full(len(windows), Fallback.NONE, np.uint8),
        )


def radius_m(speed: Array, lead_s: Array, rule: Sequence[float] = RADIUS_RULE) -> Array:
    standing, standing_power, driving, speed_power, driving_power = rule
    radius: Array = (
        GPS_NOISE_M
        + standing * lead_s**standing_power
        + driving * speed**speed_power * lead_s**driving_power
    )
    return radius
