from dataclasses import replace

import msgspec

from nextfix.learning import promotion
from nextfix.learning.store import Store, learned_until_ms
from nextfix.sources.simulator import simulate
from tests.learning.fleet import archive_of, nextfix


def test_retrain_keeps_back_the_newest_fixes_and_promotes_only_on_a_gain(tmp_path, monkeypatch):
    pings, store, trainings = simulate(vehicles=40, duration_s=3600), tmp_path / "store", []
    archive_of(pings, tmp_path / "archive")
    command = ("retrain", "--archive", tmp_path / "archive", "--store", store)
    command += ("--quick", "--no-destinations")
    assert "starts one" in nextfix(*command, fails=True)
    nextfix("model", "promote", "dead-reckoning", "--store", store)

    train_model = promotion.train_model

    def noted(*arguments):
        trainings.append(train_model(*arguments))
        return trainings[-1]

    monkeypatch.setattr(promotion, "train_model", noted)
    assert "serves in place of dead-reckoning: it is better in positions" in nextfix(*command)
    (first,) = trainings
    assert 0.09 < (pings.time_ms > learned_until_ms(first.manifest)).mean() < 0.11

    # A second training, as good as the first and no better.
    router = replace(first.model.router, model="twin")
    twin = replace(
        first,
        manifest=msgspec.structs.replace(first.manifest, name="twin"),
        model=replace(first.model, name="twin", router=router),
    )
    monkeypatch.setattr(promotion, "train_model", lambda *_: twin)
    monkeypatch.setattr(promotion, "load", lambda *_: first.model)
    assert "twin is refused: it gains too little" in nextfix(*command)
    assert Store(store).index().line == [first.manifest.name, "dead-reckoning"]
