import tracemalloc
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nextfix.blocks import Pings
from nextfix.sources.ordering import in_time_order
from nextfix.sources.simulator import simulate
from tests.sources.samples import rows

FLEET = simulate(100, 500)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=60), st.integers(1, 9), st.integers(1, 20))
def test_a_sort_on_disk_is_the_stable_sort(times, batch_rows, run_rows):
    pings = replace(FLEET[: len(times)], time_ms=np.array(times))
    merged = Pings.concat(list(in_time_order(pings.chunks(batch_rows), run_rows)))
    assert rows(merged) == rows(pings[np.argsort(times, kind="stable")])


def test_memory_holds_one_run_and_not_the_whole_input():
    def peak_bytes(run_rows):
        batches = (FLEET[np.arange(len(FLEET))[::-1]] for _ in range(40))
        tracemalloc.start()
        count = sum(map(len, in_time_order(batches, run_rows)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == 40 * len(FLEET)
        return peak

    assert peak_bytes(run_rows=25_000) < peak_bytes(run_rows=10**9) / 4
