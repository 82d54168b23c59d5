"""The commands as a user types them."""

import json
import re
import subprocess
import sys

import polars as pl
import pytest

from nextfix_services.cli import COMMANDS


def nextfix(*arguments, **options):
    command = [sys.executable, "-m", "nextfix_services", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def heavy_imports(*arguments):
    """Which slow libraries a command loads."""
    command = [sys.executable, "-X", "importtime", "-m", "nextfix_services", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +(numpy|polars|aiokafka|tensorflow)$", done.stderr, re.MULTILINE))


@pytest.fixture(scope="module")
def pings_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("pings") / "pings.parquet"
    nextfix("simulate", "--out", path, "--vehicles", 5, "--hours", 0.1, check=True)
    return path


def test_help_lists_every_command_and_loads_nothing_slow():
    assert all(name in nextfix("--help").stdout for name in COMMANDS)
    assert heavy_imports("--help") == set()


def test_dead_reckoning_predicts_a_file_without_tensorflow(pings_file, tmp_path):
    assert "tensorflow" not in heavy_imports(
        "predict", "dead-reckoning", pings_file, "--out", tmp_path
    )
    assert len(pl.read_parquet(tmp_path / "positions.parquet")) == 5 * 36 * 12
    assert pl.read_parquet(tmp_path / "rejected.parquet").is_empty()
    assert "arrival" in pl.read_parquet(tmp_path / "destinations.parquet").columns


def test_a_rejected_row_is_named_by_its_file_and_line(tmp_path):
    source = tmp_path / "pings.csv"
    source.write_text("vehicle,time,lat,lon\n007,1772352000,48.2,16.4\n007,1772352010,0,0\n")
    done = nextfix("predict", "dead-reckoning", source, "--out", tmp_path / "out")
    assert "1 accepted, 1 rejected (null_island 1)" in done.stdout
    assert pl.read_parquet(tmp_path / "out/rejected.parquet").to_dicts() == [
        {"reason": "null_island", "vehicle": "007", "row": 3, "file": str(source)}
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("predict", "no-such-model", "FILE", "--out", "out"), "nor a model folder"),
        (("predict", "dead-reckoning", "missing.csv", "--out", "out"), "missing.csv"),
        (("train", "FILE", "--out", "out"), "too little data"),
        (("train", "FILE", "--out", "out", "--step", "0"), "--step"),
    ],
)
def test_a_bad_call_names_its_cause_and_writes_nothing(pings_file, tmp_path, arguments, cause):
    done = nextfix(*(pings_file if word == "FILE" else word for word in arguments), cwd=tmp_path)
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not any(tmp_path.iterdir())


def test_the_demo_shows_a_prediction_and_ends_ahead_of_dead_reckoning():
    done = nextfix("demo", "--duration", 5, "--no-destinations", "--http-port", 0)
    assert done.returncode == 0, done.stderr
    ping, prediction = (json.loads(line) for line in done.stdout.splitlines() if line[:1] == "{")
    assert (prediction["vehicle"], prediction["lat"]) == (ping["vehicle"], ping["lat"])
    moving = re.findall(r"moving +\d+ s +[\d,]+ +([\d.]+) +([\d.]+)", done.stdout)
    assert len(moving) == 4
    assert all(float(model) < float(dead_reckoning) for model, dead_reckoning in moving)
