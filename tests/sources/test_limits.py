import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from nextfix.records import position_records, reject_records
from tests.sources.driving import Drive, new_pipeline
from tests.sources.samples import decode

EXPECTED = {
    "at the size limit": {"accepted": 1},
    "past the size limit": {"too_large": 1},
    "nested 200 deep": {"accepted": 1},
    "nested too deep": {"too_large": 1},
    "nested too deep after NaN": {"too_large": 1},
    "msgpack nested too deep": {"too_large": 1},
    "msgpack that claims 4G items": {"malformed": 1},
    "msgpack lists that each claim 4M": {"too_large": 1},
    "the same in a field": {"malformed": 1},
    "a million empty pings": {"malformed": 1},
    "a million empty entities": {"malformed": 1},
    "an id at the limit": {"accepted": 1},
    "an id past the limit": {"bad_vehicle": 1},
    "a huge id": {"bad_vehicle": 1},
    "a huge time": {"bad_time": 1},
    "a huge number": {"malformed": 1},
    "endless line.csv.gz": {"accepted": 2, "too_large": 1},
    "a line of commas.csv": {"accepted": 2, "malformed": 1},
    "open quotes.csv": {"accepted": 1, "no_position": 50_000},
    "laughs.gpx": "amplification",
    "deep.gpx": "nested more than 100 deep",
    "deep.json": "neither JSON nor JSON Lines",
}
HOSTILE_IDS = [
    "=1+1",
    "<script>alert(1)</script>",
    "../x",
    'a"b,c\\',
    "$(id)",
    "[red]{0}%s",
    "NULL",
]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    command = [sys.executable, "-m", "tests.sources.oversized", tmp_path_factory.mktemp("limits")]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", EXPECTED)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(outcomes, case):
    expected = EXPECTED[case]
    assert expected in outcomes[case] if isinstance(expected, str) else outcomes[case] == expected


def test_a_hostile_id_stays_text_in_records():
    pings = [Drive(id).ping(0) for id in HOSTILE_IDS]
    block = new_pipeline().process(decode(*pings, *pings))
    for records in (
        position_records(block).to_pylist(),
        reject_records(block.rejects, 0).to_pylist(),
    ):
        assert [json.loads(record)["vehicle"] for record in records] == HOSTILE_IDS


def test_a_hostile_id_stays_text_through_predict(nextfix, tmp_path):
    pings = [Drive(id).ping(0) for id in HOSTILE_IDS]
    pl.DataFrame(pings * 2).write_csv(tmp_path / "in.csv")
    out = tmp_path / "deep" / "out"
    assert nextfix("predict", "dead-reckoning", tmp_path / "in.csv", "--out", out).exit_code == 0
    for name in ("positions", "rejected"):
        assert set(pl.read_parquet(out / f"{name}.parquet")["vehicle"]) == set(HOSTILE_IDS)
    written = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {"in.csv", "positions.parquet", "destinations.parquet", "rejected.parquet"}
