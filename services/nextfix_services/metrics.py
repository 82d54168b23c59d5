"""Every Prometheus metric. No label holds a vehicle or a position.

Workers update theirs as they go. The monitor's are read off its totals at each scrape.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from nextfix.table import Array

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class Declared:
    """A metric whose values are kept elsewhere."""

    kind: type[CounterMetricFamily | GaugeMetricFamily | HistogramMetricFamily]
    name: str
    help: str
    labels: tuple[str, ...] = ()
    buckets: tuple[float, ...] = ()

    def family(self, samples: Iterable[tuple[Sequence[object], Any]]) -> Metric:
        """A histogram's value is its count in each bucket, then beyond the last, then its sum."""
        family = self.kind(self.name, self.help, labels=self.labels)
        bounds = [floatToGoString(bound) for bound in (*self.buckets, np.inf)]  # type: ignore[no-untyped-call]
        for labels, value in samples:
            texts = [str(label) for label in labels]
            if isinstance(family, HistogramMetricFamily):
                counts = np.cumsum(value[:-1]).tolist()
                family.add_metric(texts, list(zip(bounds, counts, strict=True)), value[-1])
            else:
                family.add_metric(texts, value)
        return family


class BulkHistogram(Collector):
    """A histogram that takes a column of values at once."""

    def __init__(self, name: str, help: str, buckets: tuple[float, ...]) -> None:
        self.declared = Declared(HistogramMetricFamily, name, help, buckets=buckets)
        self._bounds = np.array(buckets)
        self._counts_and_sum = np.zeros(len(buckets) + 2)
        WORKER.register(self)

    def observe_many(self, values: Array) -> None:
        buckets = self._bounds.searchsorted(values)
        self._counts_and_sum[:-1] += np.bincount(buckets, minlength=len(self._bounds) + 1)
        self._counts_and_sum[-1] += values.sum()

    def collect(self) -> Iterable[Metric]:
        return [self.declared.family([((), self._counts_and_sum.copy())])]


def render() -> bytes:
    """This worker's metrics in Prometheus's text format."""
    return generate_latest(WORKER)


# Workers.

disable_created_metrics()  # type: ignore[no-untyped-call]
WORKER = CollectorRegistry()
ProcessCollector(registry=WORKER)

SERVICE_UP = Gauge("nextfix_service_up", "1 while the service runs.", ["service"], registry=WORKER)
CONSUMER_LAG = Gauge(
    "nextfix_consumer_lag_records",
    "Records that wait in the partitions that this worker owns.",
    ["service"],
    registry=WORKER,
)
TRANSACTIONS = Counter(
    "nextfix_transactions_total", "Kafka transactions.", ["service", "outcome"], registry=WORKER
)
BATCH_PINGS = Histogram(
    "nextfix_batch_pings",
    "Pings in a batch.",
    ["service"],
    buckets=(1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000),
    registry=WORKER,
)
INFERENCE_SECONDS = Histogram(
    "nextfix_inference_seconds",
    "Time that the model took over a batch.",
    ["device"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5),
    registry=WORKER,
)
VEHICLES_TRACKED = Gauge(
    "nextfix_vehicles_tracked", "Vehicles whose track this worker holds.", registry=WORKER
)
MODEL_LEARNED_UNTIL = Gauge(
    "nextfix_model_learned_until_timestamp_seconds",
    "The last fix that this predictor's model was trained on; 0 with no trained model.",
    registry=WORKER,
)
MODEL_REFUSED = Gauge(
    "nextfix_model_refused",
    "1 while this worker cannot load the model that its store names.",
    registry=WORKER,
)
LATENCY_SECONDS = BulkHistogram(
    "nextfix_latency_seconds",
    "From a ping's Kafka timestamp to the commit of its prediction.",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800),
)

# The monitor.

PINGS_ACCEPTED = Declared(
    CounterMetricFamily, "nextfix_pings_accepted_total", "Pings that joined a track."
)
PINGS_REJECTED = Declared(
    CounterMetricFamily, "nextfix_pings_rejected_total", "Pings that were not used.", ("reason",)
)
PREDICTIONS = Declared(
    CounterMetricFamily,
    "nextfix_predictions_total",
    "Paths published. Unless fallback is none, dead reckoning answered in the model's place.",
    ("model", "fallback"),
)
DESTINATIONS = Declared(
    CounterMetricFamily, "nextfix_destinations_total", "Destinations published.", ("model",)
)
POSITION_ERROR = Declared(
    HistogramMetricFamily,
    "nextfix_position_error_meters",
    "Distance from the real position, for the model and both baselines on the same cases.",
    ("model", "method", "lead_seconds", "motion"),
    buckets=(5, 10, 20, 35, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 2000, 5000, 20_000),
)
POSITIONS_COVERED = Declared(
    CounterMetricFamily,
    "nextfix_positions_covered_total",
    "Scored cases in which the real position lay within the radius.",
    ("model", "lead_seconds", "motion"),
)
CLUSTER_ERROR = Declared(
    GaugeMetricFamily,
    "nextfix_worst_cluster_error_meters",
    "Recent mean error of moving vehicles three steps ahead, in the ten worst clusters.",
    ("cluster", "method"),
)
DESTINATION_ERROR = Declared(
    HistogramMetricFamily,
    "nextfix_destination_error_meters",
    "Distance from the real end of the trip, by the time since its start.",
    ("model", "method", "elapsed_seconds"),
    buckets=(100, 250, 500, 1000, 1500, 2000, 3000, 5000, 10_000, 20_000, 50_000),
)
ARRIVAL_ERROR = Declared(
    HistogramMetricFamily,
    "nextfix_arrival_error_seconds",
    "Absolute error of the arrival time, by the time since the trip's start.",
    ("model", "elapsed_seconds"),
    buckets=(15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600),
)
ARRIVALS_COVERED = Declared(
    CounterMetricFamily,
    "nextfix_arrivals_covered_total",
    "Scored cases in which the vehicle arrived within the predicted range.",
    ("model", "elapsed_seconds"),
)
MODEL_SINCE = Declared(
    GaugeMetricFamily,
    "nextfix_model_since_timestamp_seconds",
    "When the monitor saw the serving model take over.",
    ("model",),
)
VEHICLES = Declared(
    GaugeMetricFamily,
    "nextfix_monitor_vehicles",
    "Vehicles that the monitor remembers.",
    ("status",),
)
VEHICLES_SPLIT = Declared(
    GaugeMetricFamily,
    "nextfix_split_vehicles",
    "Vehicles whose pings came through several partitions in the last ten minutes.",
)
MONITOR_LAG = Declared(
    GaugeMetricFamily, "nextfix_monitor_lag_records", "Reports that wait for the monitor."
)
REPORTS_UNREADABLE = Declared(
    CounterMetricFamily,
    "nextfix_monitor_unreadable_reports_total",
    "Records on the reports topic that the monitor had to skip.",
)
