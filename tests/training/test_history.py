from dataclasses import replace

import numpy as np

from nextfix.blocks import Forecast, Pings
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.sources.simulator import simulate
from nextfix.training.calibration import calibrate
from nextfix.training.history import History
from nextfix.training.options import TrainOptions
from nextfix.training.sampling import sample_pings
from tests.stages.tracks import eastbound


def test_nothing_learned_from_reaches_into_the_held_out_time():
    history = History([simulate(10, 3600)], TrainOptions())
    examples = history.sample(10**6, np.random.default_rng(0))
    known_steps = np.isfinite(examples.futures[:, :, 0]).sum(axis=1)
    latest_ms = (examples.windows.time_ms // 10_000 + known_steps) * 10_000
    assert latest_ms.max() < history.held_out.fixes.time_ms.min()
    assert history.tally.accepted == 3600


def test_futures_are_where_the_vehicle_then_was():
    pings = Pings.concat([eastbound(range(3, 6000, 7), v, f"at {v}") for v in (5.0, 20.0)])
    history = History([pings[np.argsort(pings.time_ms, kind="stable")]], TrainOptions(step_s=10))
    examples = history.sample(10**6, np.random.default_rng(0))
    speeds = np.where(examples.windows.vehicle == "at 5.0", 5, 20)[:, None]
    leads_s = 10 * np.arange(1, 13) - examples.windows.time_ms[:, None] % 10_000 / 1000
    assert np.isfinite(examples.futures).mean() > 0.8
    assert np.nanmax(np.abs(examples.futures[:, :, 0] - speeds * leads_s)) < 0.1
    assert (
        np.nanmax(np.abs(examples.real_fixes[..., 0] - speeds * examples.real_fixes[..., 2])) < 0.1
    )


def test_the_step_defaults_to_a_round_value_near_the_reporting_interval():
    assert History([simulate(3, 3600, interval_s=58)], TrainOptions()).settings.step_s == 60


def test_past_its_limit_the_sample_keeps_whole_days_of_some_vehicles():
    sample = sample_pings(simulate(200, 1000).chunks(1500), limit=5000)
    _, pings_of_each = np.unique(Pings.concat(sample.blocks).vehicle, return_counts=True)
    assert sample.read == 20_000
    assert 3500 < pings_of_each.sum() <= 5000
    assert set(pings_of_each) == {100}


class Overshoots:
    """Worse than dead reckoning, and far too sure of itself."""

    def forecast(self, windows, clusters):
        plain = DeadReckoning(10).forecast(windows)
        return Forecast(2 * plain.offsets + 30, plain.radius_m / 2, plain.fallback)


def test_calibration_sidelines_a_network_that_is_worse_than_the_baselines():
    history = History([simulate(40, 3600)], TrainOptions())
    clusters = np.zeros(len(history.held_out.windows), np.int32)
    held_out = replace(history.held_out, model="overshoots", clusters=clusters)
    calibration = calibrate(Overshoots(), held_out.windows, held_out)
    assert not calibration.beats_dead_reckoning
    assert calibration.parked_reach[0] == 0
    assert (calibration.radius_factor[1] > 2).all()
