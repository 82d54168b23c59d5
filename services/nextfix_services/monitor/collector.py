"""The monitor's state as Prometheus metrics."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from nextfix.blocks import Fallback
from nextfix.reasons import Reason
from nextfix.settings import SCORED_ELAPSED_S, SCORED_LEADS
from nextfix_services import metrics
from nextfix_services.monitor.state import State
from nextfix_services.monitor.summary import vehicle_counts
from nextfix_services.monitor.totals import DESTINATION_METHODS, METHODS, MOTIONS

WORST_CLUSTERS = 10
MIN_CLUSTER_CASES = 10


class StateCollector(Collector):
    """Every series is there from zero, so that `rate` sees its first rise."""

    def __init__(self, state: State, lag: Callable[[], int | None]) -> None:
        self._state = state
        self._lag = lag

    def collect(self) -> Iterator[Metric]:
        yield from self._counts()
        yield from self._errors()
        yield self._worst_clusters()
        yield from self._condition()

    def _counts(self) -> Iterator[Metric]:
        board = self._state.scoreboard
        yield metrics.PINGS_ACCEPTED.family([((), board.accepted)])
        yield metrics.PINGS_REJECTED.family(
            ([reason.label], board.rejected[reason]) for reason in Reason if reason
        )
        yield metrics.PREDICTIONS.family(
            ([model, why.name.lower()], record.predictions[why])
            for model, record in board.models.items()
            for why in Fallback
        )
        yield metrics.DESTINATIONS.family(
            ([model], record.destinations) for model, record in board.models.items()
        )

    def _errors(self) -> Iterator[Metric]:
        leads_s = [lead * self._state.fleet.step_s for lead in SCORED_LEADS]
        for metric, field, axes in (
            (metrics.POSITION_ERROR, "position_error", (METHODS, leads_s, MOTIONS)),
            (metrics.POSITIONS_COVERED, "positions_covered", (leads_s, MOTIONS)),
            (
                metrics.DESTINATION_ERROR,
                "destination_error",
                (DESTINATION_METHODS, SCORED_ELAPSED_S),
            ),
            (metrics.ARRIVAL_ERROR, "arrival_error", (SCORED_ELAPSED_S,)),
            (metrics.ARRIVALS_COVERED, "arrivals_covered", (SCORED_ELAPSED_S,)),
        ):
            yield metric.family(self._cells(field, axes))

    def _cells(self, field: str, axes: tuple[Any, ...]) -> Iterator[tuple[list[object], Any]]:
        for model, record in self._state.scoreboard.models.items():
            for cell in np.ndindex(*map(len, axes)):
                labels = [axis[index] for axis, index in zip(axes, cell, strict=True)]
                yield [model, *labels], record.totals[field][0][cell]

    def _worst_clusters(self) -> Metric:
        recent = self._state.scoreboard.recent[0]
        clusters = np.flatnonzero(recent["cluster_cases"] >= MIN_CLUSTER_CASES)
        means_m = recent["cluster_error"][:, clusters] / recent["cluster_cases"][clusters]
        return metrics.CLUSTER_ERROR.family(
            ([clusters[row], method], mean_m)
            for row in np.argsort(-means_m[0])[:WORST_CLUSTERS]
            for method, mean_m in zip(METHODS, means_m[:, row], strict=False)
        )

    def _condition(self) -> Iterator[Metric]:
        state, board, lag = self._state, self._state.scoreboard, self._lag()
        serving = [] if board.serving is None else [([board.serving], board.serving_since)]
        yield metrics.MODEL_SINCE.family(serving)
        yield metrics.VEHICLES.family(
            ([status], count) for status, count in vehicle_counts(state.outlook()).items()
        )
        yield metrics.VEHICLES_SPLIT.family([((), state.fleet.split_vehicles(state.clock()))])
        yield metrics.MONITOR_LAG.family([] if lag is None else [((), lag)])
        yield metrics.REPORTS_UNREADABLE.family([((), state.unreadable)])
