import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import directed_hausdorff

from nextfix.geo import distance_m
from nextfix.settings import TrackSettings
from nextfix.stages.resample import Resampler
from nextfix.stages.route import Router, in_space, last_points
from nextfix.training.representatives import find_representatives
from tests.stages.tracks import pings_of


def hausdorff(one, other):
    return max(directed_hausdorff(one, other)[0], directed_hausdorff(other, one)[0])


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_the_search_finds_what_trying_every_representative_finds(seed, points):
    random = np.random.default_rng(seed)
    walks = random.normal(0, 300, (40, 1, 3)) + random.normal(0, 200, (40, points, 3)).cumsum(1)
    representatives, queries = walks[:30].astype(np.float32), walks[30:].astype(np.float32)
    expected = [np.argmin([hausdorff(query, r) for r in representatives]) for query in queries]
    assert Router("m", representatives).nearest(queries).tolist() == expected


def test_distances_in_space_hold_across_the_antimeridian():
    lat, lon = np.array([78.0, 78.001]), np.array([179.999, -179.998])
    points = in_space(lat, lon, np.zeros((2, 1, 2), np.float32))[:, 0]
    assert (
        abs(np.linalg.norm(points[0] - points[1]) - distance_m(lat[0], lon[0], lat[1], lon[1])) < 1
    )


def test_each_road_gets_a_real_trajectory_as_its_representative():
    roads = {"a": 0, "b": 20_000, "c": 40_000}
    rows = [(name, 10 * t, 20 * t, north) for t in range(40) for name, north in roads.items()]
    windows = Resampler(TrackSettings()).process(pings_of(rows)).windows
    found = find_representatives(windows, 3, 4, np.random.default_rng(0))

    assert all((last_points(windows, 4) == one).all(axis=(1, 2)).any() for one in found)
    clusters = Router("m", found).assign(windows)
    assert sorted(np.unique(clusters[windows.vehicle == n]).item() for n in roads) == [0, 1, 2]
