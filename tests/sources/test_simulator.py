from itertools import islice

import numpy as np

from nextfix.blocks import Pings
from nextfix.geo import distance_m
from nextfix.sources.simulator import CENTRE, simulate, simulate_endlessly
from tests.sources.driving import new_pipeline
from tests.sources.samples import rows

VEHICLES = 50
FLEET = simulate(VEHICLES, 3600)


def test_a_seed_gives_one_fleet_and_another_seed_another():
    assert rows(simulate(3, 100, seed=1)) == rows(simulate(3, 100, seed=1))
    assert rows(simulate(3, 100, seed=1)) != rows(simulate(3, 100, seed=2))


def test_every_vehicle_reports_once_an_interval_in_time_order():
    assert (np.diff(FLEET.time_ms) >= 0).all()
    assert np.diff(FLEET.time_ms.reshape(360, VEHICLES), axis=0).min() == 10_000


def test_taxis_drive_turn_and_stop_within_the_city():
    lat, lon = FLEET.lat.reshape(-1, VEHICLES), FLEET.lon.reshape(-1, VEHICLES)
    hops_m = distance_m(lat[:-1], lon[:-1], lat[1:], lon[1:])
    assert 0.05 < (hops_m < 15).mean() < 0.4
    assert 130 < hops_m.max() < 190
    assert np.ptp(lat, axis=0).min() > 0.01 and np.ptp(lon, axis=0).min() > 0.01
    assert distance_m(lat, lon, *CENTRE).max() < 5700


def test_an_endless_drive_goes_on_from_block_to_block():
    pings = Pings.concat(list(islice(simulate_endlessly(5), 20)))
    block = new_pipeline().process(pings)
    assert len(block.windows) == 5 * 60 and block.fixes.follows_on[5:].all()
    assert pings.source_offset.tolist() == list(range(300))


def test_trips_end_and_most_of_them_at_a_few_places():
    block = new_pipeline().process(FLEET)
    assert len(block.rejects) == 0 and len(block.arrivals) > 3 * VEHICLES
    lat, lon = block.arrivals.lat, block.arrivals.lon
    neighbours = (distance_m(lat[:, None], lon[:, None], lat, lon) < 30).sum(axis=1)
    assert (neighbours >= 5).mean() > 0.6
