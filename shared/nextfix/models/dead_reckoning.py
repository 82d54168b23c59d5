"""The built-in model: every vehicle keeps its velocity, and a parked one stays where it is."""

from dataclasses import dataclass

import numpy as np

from nextfix.blocks import Fallback, Forecast, Windows
from nextfix.motion import may_be_jitter, speed_ms
from nextfix.paths import leads_s
from nextfix.settings import MOVING_SPEED_MS
from nextfix.table import Array


@dataclass(frozen=True)
class DeadReckoning:
    step_s: int

    def forecast(self, windows: Windows, clusters: Array | None = None) -> Forecast:
        leads = leads_s(windows.time_ms, self.step_s)
        speed = speed_ms(windows)
        goes_on = (speed >= MOVING_SPEED_MS) & ~may_be_jitter(windows)
        velocity = windows.velocity * goes_on[:, None]
        return Forecast(
            offsets=velocity[:, None, :] * leads[:, :, None],
            radius_m=radius_m(speed[:, None], leads),
            fallback=np.full(len(windows), Fallback.NONE, np.uint8),
        )


def radius_m(speed: Array, lead_s: Array) -> Array:
    """Fitted by benchmarks/radius_rule.py to hold nine in ten fixes of four taxi fleets."""
    radius: Array = 15 + (3 + 0.5 * speed) * lead_s**1.1
    return radius
