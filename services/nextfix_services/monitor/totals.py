"""A block's scores, boiled down to sums that add up across blocks and workers."""

from itertools import compress

import numpy as np

from nextfix.scores import DestinationScores, PositionScores, Scores
from nextfix.settings import SCORED_ELAPSED_S, SCORED_LEADS
from nextfix.table import Array
from nextfix_services import metrics

MOTIONS = ("moving", "parked")
METHODS = ("model", "dead_reckoning", "stay_put")
DESTINATION_METHODS = ("model", "stay_put")
CLUSTER_LEAD = 3
MAX_CLUSTERS = 1024


class _Histogram:
    """Bins by table look-up, which is several times faster than a search. Bounds are whole."""

    def __init__(self, metric: metrics.Declared) -> None:
        self.width = len(metric.buckets) + 2
        self._beyond = int(metric.buckets[-1]) + 1
        self._bucket_of = np.searchsorted(metric.buckets, np.arange(self._beyond + 1))

    def fill(self, out: Array, group: Array, values: Array) -> None:
        """Give each group of `out` its count in each bucket, then its sum."""
        cells = self._bucket_of.take(np.ceil(np.fmin(values, self._beyond)).astype(np.intp))
        cells += group * self.width
        _count(out, cells)
        _count(out[..., -1], group, values)


_POSITION = _Histogram(metrics.POSITION_ERROR)
_DESTINATION = _Histogram(metrics.DESTINATION_ERROR)
_ARRIVAL = _Histogram(metrics.ARRIVAL_ERROR)
_LEAD_INDEX = np.searchsorted(SCORED_LEADS, np.arange(SCORED_LEADS[-1] + 1))
_CASES = (len(SCORED_LEADS), len(MOTIONS))

TOTALS = np.dtype(
    [
        ("position_error", float, (len(METHODS), *_CASES, _POSITION.width)),
        ("positions_covered", float, _CASES),
        ("cluster_cases", float, (MAX_CLUSTERS,)),
        ("cluster_error", float, (2, MAX_CLUSTERS)),  # the model, then dead reckoning
        ("destination_error", float, (2, len(SCORED_ELAPSED_S), _DESTINATION.width)),
        ("arrival_error", float, (len(SCORED_ELAPSED_S), _ARRIVAL.width)),
        ("arrivals_covered", float, (len(SCORED_ELAPSED_S),)),
    ]
)
"""One model's totals. All are floats, so that a flat view adds and travels as one vector."""


def totals_of(scores: Scores) -> tuple[tuple[str, ...], Array]:
    """The models that have scores here, and a row of TOTALS for each."""
    scored = np.zeros(len(scores.models), bool)
    scored[scores.positions.model] = scored[scores.destinations.model] = True
    row_of_model = scored.cumsum() - 1
    totals = np.zeros(np.count_nonzero(scored), TOTALS)
    if len(scores.positions):
        model = row_of_model.take(scores.positions.model)
        _add_positions(totals, model, scores.positions)
        _add_clusters(totals, model, scores.positions)
    if len(scores.destinations):
        _add_destinations(totals, row_of_model[scores.destinations.model], scores.destinations)
    return tuple(compress(scores.models, scored)), totals


def _add_positions(totals: Array, model: Array, cases: PositionScores) -> None:
    group = _LEAD_INDEX.take(cases.lead) + model * len(SCORED_LEADS)
    group = group * len(MOTIONS) + ~cases.moving
    for method, error_m in enumerate((cases.error_m, cases.dead_reckoning_m, cases.stay_put_m)):
        _POSITION.fill(totals["position_error"][:, method], group, error_m)
    _count(totals["positions_covered"], group, cases.error_m <= cases.radius_m)


def _add_clusters(totals: Array, model: Array, cases: PositionScores) -> None:
    in_cluster = (cases.cluster >= 0) & (cases.cluster < MAX_CLUSTERS)
    rows = np.flatnonzero((cases.lead == CLUSTER_LEAD) & cases.moving & in_cluster)
    group = model[rows] * MAX_CLUSTERS + cases.cluster[rows]
    _count(totals["cluster_cases"], group)
    for method, error_m in enumerate((cases.error_m, cases.dead_reckoning_m)):
        _count(totals["cluster_error"][:, method], group, error_m[rows])


def _add_destinations(totals: Array, model: Array, cases: DestinationScores) -> None:
    group = np.searchsorted(SCORED_ELAPSED_S, cases.elapsed_s) + model * len(SCORED_ELAPSED_S)
    for method, error_m in enumerate((cases.error_m, cases.stay_put_m)):
        _DESTINATION.fill(totals["destination_error"][:, method], group, error_m)
    _ARRIVAL.fill(totals["arrival_error"], group, cases.arrival_error_s)
    _count(totals["arrivals_covered"], group, cases.arrived_in_range)


def _count(out: Array, cells: Array, weights: Array | None = None) -> None:
    out[...] = np.bincount(cells, weights, minlength=out.size).reshape(out.shape)
