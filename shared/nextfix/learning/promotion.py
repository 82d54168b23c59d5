"""Changing the model that a store serves: promote, roll back, and retrain."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nextfix.errors import NextfixError
from nextfix.learning.archive import Archive
from nextfix.learning.period import ALWAYS, DAY_MS, Period
from nextfix.learning.store import Store, checked, load
from nextfix.learning.trial import Trial, hold_trial, later_than
from nextfix.models.folder import Manifest, read_manifest
from nextfix.models.model import Model
from nextfix.settings import DEAD_RECKONING, DEFAULT_STOP_S
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model

KEPT_BACK_SHARE = 0.1
"""Retraining leaves this much of the fixes, the newest, for the trial; but no more than a day."""


@dataclass(frozen=True)
class Decision:
    refused: bool
    summary: str
    trial: Trial | None = None


def promote(
    store: Store,
    model: str,
    archive: Archive | None = None,
    force: bool = False,
    step_s: int | None = None,
    stop_s: int = DEFAULT_STOP_S,
    device: str = "auto",
) -> Decision:
    """`model` is a folder, the built-in model, or the name of one in the store."""
    if not store.exists():
        new = checked(read_manifest(model, step_s, stop_s))
        store.put_in_service(new, replacing=None)
        return Decision(False, f"{new.name} serves, in a new store with {new.settings}.")
    index = store.index()
    with _scratch() as scratch:
        if model == DEAD_RECKONING or model in [version.name for version in index.versions]:
            new = store.fetch(model, scratch)
        else:
            new = checked(read_manifest(model))
        index.admit(new)
        if step_s not in (None, index.settings.step_s):
            raise NextfixError(f"the store has {index.settings}. Another step takes a new store")
        if force or new.name == index.line[0]:
            store.put_in_service(new, index.line[0])  # which also mends a damaged copy
            return Decision(False, f"{new.name} serves, with no comparison.")
        if archive is None:
            raise NextfixError(f"give --archive to compare it with {index.line[0]}, or --force")
        serving = store.fetch(index.line[0], scratch)
        return _decide(store, archive, new, load(new, device), serving, device, needs_gain=False)


def roll_back(store: Store, to: str | None = None) -> str:
    """To the model that served before, or to an earlier one. Returns its name."""
    serving, *earlier = store.index().line
    if not earlier:
        raise NextfixError(f"no model served before {serving}")
    if (to := to or earlier[0]) not in earlier:
        raise NextfixError(f"{to} is not among those before {serving}: {', '.join(earlier)}")
    with _scratch() as scratch:
        store.fetch(to, scratch)
    store.roll_back(to, replacing=serving)
    return to


def retrain(
    store: Store, archive: Archive, options: TrainOptions, period: Period = ALWAYS
) -> Decision:
    """Train on all of the period but its end, and promote on a gain in what follows."""
    index = store.index()
    times_ms, _ = archive.sample_times(period)
    if not len(times_ms):
        raise NextfixError(f"{archive.storage} holds no fixes to train on")
    # Not the very newest fix, whose date may be wild.
    share_ms, end_ms = np.quantile(times_ms, [1 - KEPT_BACK_SHARE, 0.999])
    cut_ms = int(max(share_ms, end_ms - DAY_MS))
    options = replace(options, step_s=index.settings.step_s, stop_s=index.settings.stop_s)
    with _scratch() as scratch:
        serving = store.fetch(index.line[0], scratch)
        pings = archive.pings(replace(period, until_ms=cut_ms))
        trained = train_model(pings, scratch / "new", options)
        if trained.manifest.name == serving.name:
            return Decision(True, f"{serving.name} stays: training gave the same model.")
        new, model = trained.manifest, trained.model
        decision = _decide(store, archive, new, model, serving, options.device, needs_gain=True)
    return replace(decision, summary="\n".join([*trained.notes, decision.summary]))


def _decide(
    store: Store,
    archive: Archive,
    new: Manifest,
    loaded: Model,
    serving: Manifest,
    device: str,
    needs_gain: bool,
) -> Decision:
    trial = hold_trial(loaded, load(serving, device), archive, later_than(new, serving))
    if trial.objections or (needs_gain and not trial.gains):
        cause = ", and ".join(trial.objections) or "it gains too little"
        return Decision(True, f"{serving.name} stays, and {new.name} is refused: {cause}.", trial)
    store.put_in_service(new, serving.name)
    merit = f"better in {' and '.join(trial.gains)}" if trial.gains else "no worse"
    return Decision(False, f"{new.name} serves in place of {serving.name}: it is {merit}.", trial)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="nextfix-") as folder:
        yield Path(folder)
