"""Fits the built-in model's radius to some fleets, and shows how well the present rule holds.

python -m benchmarks.radius_rule FILE...
"""

import sys

import numpy as np
from scipy.optimize import minimize

from nextfix.models import dead_reckoning
from nextfix.motion import is_moving, speed_ms
from nextfix.paths import leads_s
from nextfix.settings import COVERAGE
from nextfix.sources.files import read_pings
from nextfix.training.history import History
from nextfix.training.options import TrainOptions
from nextfix.training.sampling import sample_pings

POINTS = (1, 3, 6, 11)


def cases_of(path):
    """Speeds, leads and errors, in groups by motion and by point of the path."""
    history = History(sample_pings(read_pings([path]), 500_000).blocks, TrainOptions())
    examples, step_s = history.sample(20_000, np.random.default_rng(0)), history.settings.step_s
    windows = examples.windows
    forecast = dead_reckoning.DeadReckoning(step_s).forecast(windows)
    errors = np.linalg.norm(forecast.offsets - examples.futures, axis=2)
    leads = leads_s(windows.time_ms, step_s)
    for moving in (True, False):
        for point in POINTS:
            rows = (is_moving(windows, step_s) == moving) & np.isfinite(errors[:, point])
            yield speed_ms(windows)[rows], leads[rows, point], errors[rows, point]


def coverage(rule, cases):
    speed, lead_s, error = cases
    return np.mean(error <= dead_reckoning.radius_m(speed, lead_s, rule))


def misfit(rule, groups):
    """The pinball loss, relative to each group's errors, so that all groups count alike."""
    total = 0.0
    for speed, lead_s, error in groups:
        beyond = error - dead_reckoning.radius_m(speed, lead_s, rule)
        total += np.maximum(COVERAGE * beyond, (COVERAGE - 1) * beyond).mean() / error.mean()
    return total


if __name__ == "__main__":
    fleets = {path: list(cases_of(path)) for path in sys.argv[1:]}
    groups = [cases for fleet in fleets.values() for cases in fleet]
    present = dead_reckoning.RADIUS_RULE
    fitted = minimize(misfit, present, args=(groups,), method="Nelder-Mead").x
    print("fitted:", fitted.round(3).tolist())
    for name, rule in (("present", present), ("fitted", fitted)):
        print(f"{name} rule: share within the radius at points {POINTS}, moving and then parked")
        for path, fleet in fleets.items():
            print(" ", *(f"{coverage(rule, cases):.0%}" for cases in fleet), path)
