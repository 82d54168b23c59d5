"""What the commands do, as functions on pandas or polars frames."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar, Unpack

import polars as pl

from nextfix import records
from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.evaluation.comparison import compare, load_together
from nextfix.learning.store import opened
from nextfix.models.folder import load_model
from nextfix.models.model import Model
from nextfix.offline import predicted_blocks
from nextfix.settings import DEFAULT_STOP_S, KINDS
from nextfix.sources.frames import frame_pings
from nextfix.sources.options import Fields, FileOptions
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model

log = logging.getLogger(__name__)

Frame = TypeVar("Frame")
"""A pandas or polars DataFrame. A polars LazyFrame is answered with DataFrames."""
ModelOrPath = Model | str | Path
"""A loaded model, a model folder, a store, or "dead-reckoning"."""


class Layout(TypedDict, total=False):
    """How to read a frame, where its column names and types do not say."""

    fields: Mapping[str, str]
    timezone: str
    time_format: str
    date_order: str
    speed_unit: str


@dataclass(frozen=True)
class Predictions(Generic[Frame]):
    positions: Frame
    """One row for each point of each path."""
    destinations: Frame
    rejected: Frame
    """The pings that were not used, each with its reason and its position in the input."""


@dataclass(frozen=True)
class Evaluation(Generic[Frame]):
    positions: Frame
    """Errors by model, motion and lead, beside both baselines."""
    destinations: Frame
    """Errors by model and time since the pick-up."""
    rejected: dict[str, int]
    """How many pings were not used, by reason."""


def train(
    pings: Any,
    out: str | Path,
    *,
    step_s: int | None = None,
    stop_s: int = DEFAULT_STOP_S,
    kind: str = KINDS[0],
    clusters: int | None = None,
    destinations: bool = True,
    places: str | Path | None = None,
    quick: bool = False,
    seed: int = 0,
    device: str = "auto",
    **layout: Unpack[Layout],
) -> Model:
    """Train a model on a fleet's past pings, write its folder to `out`, and return it loaded."""
    _check_device(device)
    options = TrainOptions(
        step_s=step_s,
        stop_s=stop_s,
        kind=kind,
        clusters=clusters,
        destinations=destinations,
        timezone=layout.get("timezone"),
        places=Path(places) if places else None,
        quick=quick,
        seed=seed,
        device=device,
    )
    trained = train_model(_read(pings, layout), Path(out), options)
    log.log(logging.WARNING if trained.tally.rejected else logging.INFO, trained.tally.summary())
    for note in trained.notes:
        log.warning(note)
    return trained.model


def load(
    model: str | Path,
    *,
    step_s: int | None = None,
    stop_s: int = DEFAULT_STOP_S,
    destinations: bool = True,
    device: str = "auto",
) -> Model:
    """Load a folder, a store's model or "dead-reckoning". The first two have their own step."""
    _check_device(device)
    with opened(model, step_s, stop_s) as manifest:
        return load_model(manifest, device, destinations)


def predict(model: ModelOrPath, pings: Frame, **layout: Unpack[Layout]) -> Predictions[Frame]:
    """Predict as the services would, had these pings arrived in time order."""
    blocks = _read(pings, layout)
    loaded = model if isinstance(model, Model) else load(model)
    parts = [
        (
            records.positions_frame(block),
            records.destinations_frame(block),
            records.rejects_frame(block.rejects),
        )
        for block in predicted_blocks(loaded, blocks)
    ]
    positions, destinations, rejected = map(pl.concat, zip(*parts, strict=True))
    return Predictions(*(_like(pings, f) for f in (positions, destinations, rejected.sort("row"))))


def evaluate(
    model: ModelOrPath,
    pings: Frame,
    *,
    against: ModelOrPath | Sequence[ModelOrPath] = (),
    report: str | Path | None = None,
    **layout: Unpack[Layout],
) -> Evaluation[Frame]:
    """Score models against the real fixes, all on the same cases. `report` is a page to write."""
    if report:
        from nextfix.evaluation.report import check_report_path, write_report

        check_report_path(Path(report))
    blocks = _read(pings, layout)
    others = [against] if isinstance(against, Model | str | Path) else against
    comparison = compare(load_together([model, *others]), blocks)
    if report:
        write_report(comparison, Path(report))
    positions, destinations = (_like(pings, frame) for frame in comparison.frames())
    rejected = {reason.label: count for reason, count in comparison.tally.rejected.items()}
    return Evaluation(positions, destinations, rejected)


def _read(frame: Any, layout: Layout) -> Iterator[Pings]:
    choices: dict[str, Any] = dict(layout)
    if unknown := choices.keys() - Layout.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    fields, known = choices.pop("fields", {}), vars(Fields()).keys()
    if unknown := fields.keys() - known:
        raise NextfixError(f"the keys of `fields` are {', '.join(known)}; not {min(unknown)!r}")
    return frame_pings(frame, FileOptions(fields=Fields(**fields), **choices))


def _like(given: Any, frame: pl.DataFrame) -> Any:
    return frame if isinstance(given, pl.DataFrame | pl.LazyFrame) else frame.to_pandas()


def _check_device(device: str) -> None:
    if device not in ("auto", "cpu", "gpu"):
        raise NextfixError(f"the device must be auto, cpu or gpu, not {device!r}")
