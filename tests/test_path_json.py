import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nextfix.path_json import with_paths

SHAPE = 2, 12
DEGREES = arrays(np.int64, SHAPE, elements=st.integers(-180_000_000, 180_000_000))
EDGES = st.sampled_from([0, 9, 10, 99, 100, 999, 1000, 999_999, 1_000_000, 1_000_002])


@given(DEGREES, DEGREES, arrays(np.float32, SHAPE, elements=EDGES | st.integers(0, 2**24)))
def test_a_path_reads_back_with_any_numbers(lat, lon, radius_m):
    heads = '{"a":"é"}\n{"b":1}\n'.encode()
    written = with_paths(heads, np.array([0, 3_600_500]), 1, lat / 1e6, lon / 1e6, radius_m)
    first, second = map(json.loads, written.to_pylist())
    assert (first["a"], second["b"], second["path"][0]["time"]) == ("é", 1, "1970-01-01T01:00:01Z")
    for name, wanted in (("lat", lat / 1e6), ("lon", lon / 1e6), ("radius_m", radius_m)):
        assert [[point[name] for point in r["path"]] for r in (first, second)] == wanted.tolist()


def test_the_longest_numbers_fit_and_wild_ones_are_bounded():
    wild = np.full(SHAPE, -1e300)
    radius_m = np.full(SHAPE, 1e30, np.float32)
    written = with_paths(b'{"a":1}\n' * 2, np.zeros(2, np.int64), 1, wild, wild, radius_m)
    written.validate(full=True)
    last = json.loads(written[1].as_py())["path"][-1]
    assert (last["lon"], last["radius_m"]) == (-180, 40_000_000)
