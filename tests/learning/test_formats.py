"""What an earlier nextfix stored still opens, and gives the answers that it gave then."""

from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from nextfix.blocks import Pings
from nextfix.learning.archive import Archive
from nextfix.learning.store import Store, load
from nextfix.stages.resample import Resampler
from tests.learning.make_format import SNAPSHOT_AFTER, answers

FOLDER = Path(__file__).parent / "format-1"


def test_the_store_model_snapshot_and_archive_of_format_1(tmp_path):
    store, archive = Store(FOLDER / "store"), Archive(FOLDER / "archive")
    name, earlier = store.index().line
    model = load(store.fetch(name, tmp_path), "cpu")
    pings = Pings.concat(list(archive.pings()))
    assert (earlier, len(pings), archive.step_s()) == ("dead-reckoning", 600, 10)

    resampler = Resampler.restore((FOLDER / "snapshot.bin").read_bytes(), model.settings)
    found = answers(model, resampler, pings[SNAPSHOT_AFTER:])
    for task, columns in (("positions", ["time"]), ("destinations", ["trip_start"])):
        then = pl.read_parquet(FOLDER / f"{task}.parquet")
        assert len(then) and set(then["model"]) == {name}
        columns += ["vehicle", "as_of", "model", "lat", "lon"]
        assert_frame_equal(found[task][columns], then[columns], rel_tol=0, abs_tol=1e-5)
