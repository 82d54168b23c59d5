"""A new model against the one that serves, on archived fixes that neither has seen."""

from dataclasses import dataclass

import polars as pl

from nextfix.errors import NextfixError
from nextfix.evaluation.comparison import Comparison, compare
from nextfix.learning.archive import Archive
from nextfix.learning.period import Period
from nextfix.learning.store import learned_until_ms
from nextfix.models.folder import Manifest
from nextfix.models.model import Model
from nextfix.training.sampling import vehicle_hashes

MAX_PINGS = 2_000_000
"""Of more, a sample of the vehicles is taken."""
MIN_CASES = {"positions": 1000, "destinations": 30}
MIN_GAIN = 0.01


@dataclass(frozen=True)
class Outcome:
    """Mean errors in one task, on the same cases."""

    task: str
    cases: int
    new_m: float
    serving_m: float

    def __str__(self) -> str:
        return f"{self.task} ({self.new_m:,.1f} m against {self.serving_m:,.1f} m)"


@dataclass(frozen=True)
class Trial:
    comparison: Comparison
    objections: list[str]
    gains: list[str]


def later_than(*manifests: Manifest) -> Period:
    ends = [end + 1 for end in map(learned_until_ms, manifests) if end is not None]
    return Period.between(max(ends, default=None), None)


def hold_trial(new: Model, serving: Model, archive: Archive, period: Period) -> Trial:
    times_ms, stride = archive.sample_times(period)
    if not len(times_ms):
        raise NextfixError(
            f"{archive.storage} has no fix that is later than both models' training. "
            "Wait for more, train with --until, or give --force"
        )
    share = MAX_PINGS / (len(times_ms) * stride)
    pings = archive.pings(period)
    if share < 1:
        pings = (block[vehicle_hashes(block.vehicle) < share * 2.0**64] for block in pings)
    comparison = compare([new, serving], pings)
    positions, destinations = comparison.frames()

    trial = Trial(comparison, [], [])
    # Data that holds only pick-ups and drop-offs has no positions to score.
    if len(positions) or not new.destinations:
        _weigh(trial, _outcome("positions", positions, new, serving))
    if new.destinations and serving.destinations:
        _weigh(trial, _outcome("destinations", destinations, new, serving))
    elif serving.destinations:
        trial.objections.append("it predicts no destinations")
    elif new.destinations and _mean(destinations, "error_m") < _mean(destinations, "stay_put_m"):
        trial.gains.append("destinations, which the other does not predict")
    return trial


def _weigh(trial: Trial, outcome: Outcome) -> None:
    if outcome.cases < (needed := MIN_CASES[outcome.task]):
        trial.objections.append(
            f"the later fixes give {outcome.cases} cases of {outcome.task}, and it takes {needed}"
        )
    elif outcome.new_m > outcome.serving_m:
        trial.objections.append(f"it is worse in {outcome}")
    elif outcome.new_m < outcome.serving_m * (1 - MIN_GAIN):
        trial.gains.append(str(outcome))


def _outcome(task: str, errors: pl.DataFrame, new: Model, serving: Model) -> Outcome:
    ours, theirs = (errors.filter(model=model.name) for model in (new, serving))
    return Outcome(task, int(ours["cases"].sum()), _mean(ours, "error_m"), _mean(theirs, "error_m"))


def _mean(errors: pl.DataFrame, column: str) -> float:
    return float((errors[column] * errors["cases"]).sum()) / max(int(errors["cases"].sum()), 1)
