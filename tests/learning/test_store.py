"""The store and promotion, through the commands."""

import json
import shutil
from dataclasses import replace

import polars as pl
import pytest

from nextfix import load
from nextfix.errors import NextfixError
from nextfix.learning import store as store_module
from nextfix.learning import trial as trial_module
from nextfix.learning.period import ALWAYS
from nextfix.learning.store import Store
from nextfix.learning.trial import hold_trial, later_than
from nextfix.models.folder import read_manifest
from nextfix.sources.simulator import START_MS, simulate
from nextfix_services.tools.simulation import write_parquet
from tests.learning.fleet import archive_of, nextfix

LATER_MS = START_MS + 3 * 3_600_000


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """An archive that starts in the trained model's data, and goes on after it."""
    pings = simulate(40, 3600, seed=2, start_ms=START_MS + 6000_000)
    return archive_of(pings, tmp_path_factory.mktemp("later"))


@pytest.fixture
def store(tmp_path):
    nextfix("model", "promote", "dead-reckoning", "--store", tmp_path / "store")
    return tmp_path / "store"


def renamed(model, folder, name, **changes):
    shutil.copytree(model, folder / name)
    manifest = json.loads((model / "manifest.json").read_text()) | {"name": name, **changes}
    (folder / name / "manifest.json").write_text(json.dumps(manifest))
    return folder / name


def line(store):
    return Store(store).index().line


def test_promote_list_and_roll_back(location, trained_model, later, loaded_once):
    name, store = read_manifest(trained_model).name, ("--store", location)
    judged = (*store, "--archive", later.storage)
    assert "starts one" in nextfix("model", "list", *store, fails=True)
    nextfix("model", "promote", "dead-reckoning", *store)
    assert "give --archive" in nextfix("model", "promote", trained_model, *store, fails=True)
    assert "better in positions" in nextfix("model", "promote", trained_model, *judged)

    refusal = nextfix("model", "promote", "dead-reckoning", *judged, fails=True)
    assert "worse in positions" in refusal and "predicts no destinations" in refusal
    assert line(location) == [name, "dead-reckoning"]
    (listed,) = [row for row in nextfix("model", "list", *store).splitlines() if name in row]
    assert "serving" in listed and "2026-03-01T08:00Z to 2026-03-01T09:59Z" in listed

    assert nextfix("model", "rollback", *store) == "dead-reckoning serves again.\n"
    assert "rolled back" in nextfix("model", "list", *store)
    assert "no model served before" in nextfix("model", "rollback", *store, fails=True)
    nextfix("model", "promote", name, *store, "--force")
    nextfix("model", "promote", "dead-reckoning", *store, "--force")
    assert line(location) == ["dead-reckoning", name]


def test_a_store_stands_for_its_model_and_an_archive_for_its_fixes(location, tmp_path):
    nextfix("model", "promote", "dead-reckoning", "--store", location, "--step", 15)
    pings = simulate(5, 1200)
    archive = location.replace("?", "-archive?") if "?" in location else tmp_path / "archive"
    archive_of(pings, archive)
    evaluated = nextfix("evaluate", location, archive, "--since", "2026-03-01T08:15Z")
    assert "150 accepted" in evaluated and "45 s" in evaluated

    file, out = write_parquet(pings, tmp_path / "pings.parquet"), tmp_path / "out"
    nextfix("predict", location, file, "--out", out)
    assert pl.read_parquet(out / "positions.parquet")["time"].diff()[1].seconds == 15
    refusal = nextfix("predict", location, file, "--out", out, "--step", 10, fails=True)
    assert "a step of 15 s, not 10 s" in refusal
    assert load(location).settings.step_s == 15


def test_the_trial_is_on_fixes_that_neither_model_has_seen(trained_model, later, loaded_once):
    manifest, built_in = read_manifest(trained_model), read_manifest("dead-reckoning")
    trial = hold_trial(
        loaded_once(manifest), loaded_once(built_in), later, later_than(built_in, manifest)
    )
    assert 0 < trial.comparison.first_ms - (START_MS + 7200_000 - 1000) <= 10_000


def test_with_no_later_fixes_nothing_is_promoted(store, trained_model, tmp_path, loaded_once):
    archive_of(simulate(5, 600), tmp_path / "seen")
    arguments = (trained_model, "--store", store, "--archive", tmp_path / "seen")
    assert "no fix that is later" in nextfix("model", "promote", *arguments, fails=True)
    archive_of(simulate(2, 300, start_ms=LATER_MS), tmp_path / "seen", made_ms=LATER_MS)
    assert "and it takes 1000" in nextfix("model", "promote", *arguments, fails=True)
    assert line(store) == ["dead-reckoning"]


def test_worse_destinations_alone_are_an_objection(trained_model, later, loaded_once, monkeypatch):
    good = loaded_once(read_manifest(trained_model))

    class Astray:
        def predict(self, trips):
            found = good.destinations.predict(trips)
            return replace(found, lat=found.lat + 0.02)

    bad = replace(good, name="bad", router=replace(good.router, model="bad"), destinations=Astray())
    monkeypatch.setattr(trial_module, "MAX_PINGS", 8000)
    trial = hold_trial(bad, good, later, ALWAYS)
    (objection,) = trial.objections
    assert objection.startswith("it is worse in destinations") and not trial.gains
    assert 10 < trial.comparison.vehicles < 35


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut short", "missing or damaged"),
        ("no manifest", "nor a model folder"),
        ("another step", "takes a new store"),
        ("a name that leads out", "cannot be the name"),
    ],
)
def test_not_even_force_promotes_an_unfit_model(store, trained_model, tmp_path, fault, cause):
    changes = {"settings": {"step_s": 15}} if fault == "another step" else {}
    name = "../escaped" if fault == "a name that leads out" else "unfit"
    (tmp_path / "in").mkdir()
    model = renamed(trained_model, tmp_path / "in", name, **changes)
    if fault == "cut short":
        (model / "positions.npz").write_bytes((model / "positions.npz").read_bytes()[:-1])
    if fault == "no manifest":
        (model / "manifest.json").unlink()
    assert cause in nextfix("model", "promote", model, "--store", store, "--force", fails=True)
    assert Store(store).storage.names() == ["store.json"] and line(store) == ["dead-reckoning"]


def test_the_oldest_models_are_deleted(store, trained_model, tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "KEPT_VERSIONS", 3)
    for name in "abcd":
        model = renamed(trained_model, tmp_path, name)
        nextfix("model", "promote", model, "--store", store, "--force")
    assert sorted(folder.name for folder in (store / "models").iterdir()) == ["b", "c", "d"]
    (store / "models/c/router.npz").unlink()
    assert "models/c/router.npz" in nextfix("model", "rollback", "--store", store, fails=True)
    assert "not among" in nextfix("model", "rollback", "a", "--store", store, fails=True)
    nextfix("model", "rollback", "b", "--store", store)
    assert line(store) == ["b"]


def test_a_model_is_not_put_over_one_that_it_was_not_compared_with(store, trained_model):
    with pytest.raises(NextfixError, match="changed to another model meanwhile"):
        Store(store).put_in_service(read_manifest(trained_model), replacing="an earlier one")
    assert line(store) == ["dead-reckoning"]
