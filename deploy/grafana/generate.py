"""Writes the dashboards. From the repository's root: python -m deploy.grafana.generate"""

from pathlib import Path
from typing import Any

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.panels import METRES, SHARE, Queries, bars, board, figure, graph, names

FOLDER = Path(__file__).parent / "dashboards"
POSITION = "nextfix_position_error_meters"
DESTINATION = "nextfix_destination_error_meters"
ARRIVAL = "nextfix_arrival_error_seconds"
MOVING = 'motion="moving"'
MODEL = 'method="model"'
TRIPS_WINDOW = "30m"  # trips end seldom
NINE_IN_TEN = {0.8: "yellow", 0.85: "green", 0.97: "yellow"}


def rate(metric: str, *matchers: str, by: str = "", window: str = "5m") -> str:
    selector = f"{metric}{{{', '.join(matchers)}}}" if matchers else metric
    return f"sum by ({by}) (rate({selector}[{window}]))"


def fleet_rate(metric: str, *matchers: str, by: str = "") -> str:
    """Every monitor counts the whole fleet, so theirs are not added up."""
    each = rate(metric, *matchers, by=f"instance, {by}".rstrip(", "), window="$__rate_interval")
    return f"max by ({by}) ({each})"


def mean(histogram: str, *matchers: str, **grouping: str) -> str:
    total, count = (rate(f"{histogram}_{part}", *matchers, **grouping) for part in ("sum", "count"))
    return f"({total} / {count})"


def quantile(share: float, histogram: str, *matchers: str, by: str = "") -> str:
    buckets = rate(f"{histogram}_bucket", *matchers, by=f"le, {by}".rstrip(", "))
    return f"histogram_quantile({share}, {buckets})"


def coverage(*matchers: str, by: str = "") -> str:
    cases = rate(f"{POSITION}_count", MODEL, *matchers, by=by)
    return f"{rate('nextfix_positions_covered_total', *matchers, by=by)} / {cases}"


def gain(by: str = "") -> str:
    model = rate(f"{POSITION}_sum", MOVING, MODEL, by=by)
    baseline = rate(f"{POSITION}_sum", MOVING, 'method="dead_reckoning"', by=by)
    return f"1 - {model} / {baseline}"


def beside_dead_reckoning(motion: str, share: float | None = None) -> Queries:
    def error(method: str) -> str:
        selected = (POSITION, f'motion="{motion}"', f'method="{method}"')
        by = "lead_seconds"
        return quantile(share, *selected, by=by) if share else mean(*selected, by=by)

    return {
        "{{lead_seconds}} s": error("model"),
        "{{lead_seconds}} s, dead reckoning": error("dead_reckoning"),
    }


def accuracy() -> list[Any]:
    predictions = rate("nextfix_predictions_total")
    fallbacks = rate("nextfix_predictions_total", 'fallback!="none"')
    scored = rate(f"{POSITION}_count", MODEL, by="lead_seconds")
    trips = {"by": "elapsed_seconds", "window": TRIPS_WINDOW}
    into_trip = "{{elapsed_seconds}} s in"
    in_range = "{} / {}".format(
        rate("nextfix_arrivals_covered_total", **trips), rate(f"{ARRIVAL}_count", **trips)
    )
    worst = f"sort_desc(max by (cluster) (nextfix_worst_cluster_error_meters{{{MODEL}}}))"
    by_lead = "{{lead_seconds}} s"
    return [
        names("Serving", {"{{model}}": "max by (model) (nextfix_model_since_timestamp_seconds)"}),
        figure(
            "Less error than dead reckoning", SHARE, {"": gain()}, {-0.02: "yellow", 0.02: "green"}
        ),
        figure("Within the radius", SHARE, {"": coverage(MOVING)}, NINE_IN_TEN),
        figure(
            "Answered by the model", SHARE, {"": f"1 - {fallbacks} / {predictions}"}, {0.9: "green"}
        ),
        figure("Vehicles", "short", {"": 'max(nextfix_monitor_vehicles{status="predicted"})'}),
        figure("Destinations a second", "short", {"": fleet_rate("nextfix_destinations_total")}),
        graph("Mean error, moving", METRES, beside_dead_reckoning("moving"), span=12),
        graph(
            "Less error than dead reckoning, moving",
            SHARE,
            {"{{model}}, " + by_lead: gain("model, lead_seconds")},
            span=12,
        ),
        graph("Error of the worst tenth, moving", METRES, beside_dead_reckoning("moving", 0.9)),
        graph("Mean error, parked", METRES, beside_dead_reckoning("parked")),
        bars("Worst clusters, three steps ahead", METRES, {"cluster {{cluster}}": worst}),
        graph(
            "Within the radius (the aim is 90%)",
            SHARE,
            {by_lead + ", {{motion}}": coverage(by="lead_seconds, motion")},
            span=12,
        ),
        graph(
            "Predictions that could be scored",
            SHARE,
            {by_lead: f"{scored} / scalar({predictions})"},
            span=12,
        ),
        graph(
            "Mean error of the destination",
            METRES,
            {
                into_trip: mean(DESTINATION, MODEL, **trips),
                f"{into_trip}, staying put": mean(DESTINATION, 'method="stay_put"', **trips),
            },
        ),
        graph("Mean error of the arrival", "s", {into_trip: mean(ARRIVAL, **trips)}),
        graph("Arrivals within their range (the aim is 90%)", SHARE, {into_trip: in_range}),
    ]


def pipeline() -> list[Any]:
    accepted = fleet_rate("nextfix_pings_accepted_total")
    rejected = fleet_rate("nextfix_pings_rejected_total")
    by_reason = fleet_rate("nextfix_pings_rejected_total", by="reason")
    in_all = f'label_replace({rejected}, "reason", "all", "", "")'
    latency, inference = "nextfix_latency_seconds", "nextfix_inference_seconds"
    worker = "and on (instance) nextfix_service_up"  # other programs have these metrics too
    return [
        figure(
            "Stages up, of 4",
            "none",
            {"": "sum(max by (service) (nextfix_service_up))"},
            {4: "green"},
        ),
        figure("Pings a second", "short", {"": accepted}),
        figure("Accepted", SHARE, {"": f"{accepted} / ({accepted} + {rejected})"}, {0.9: "green"}),
        figure("Latency, 99th percentile", "s", {"": quantile(0.99, latency)}),
        figure("Vehicles tracked", "short", {"": "sum(nextfix_vehicles_tracked)"}),
        figure(
            "Vehicles that span partitions",
            "short",
            {"": "max(nextfix_split_vehicles)"},
            {0: "green", 1: "red"},
        ),
        graph(
            "Throughput, a second",
            "short",
            {
                "pings": accepted,
                "predictions": fleet_rate("nextfix_predictions_total"),
                "destinations": fleet_rate("nextfix_destinations_total"),
            },
        ),
        graph(
            "Consumer lag, records",
            "short",
            {
                "{{service}}": "sum by (service) (nextfix_consumer_lag_records)",
                "monitor": "max(nextfix_monitor_lag_records)",
            },
        ),
        graph(
            "From ping to prediction",
            "s",
            {f"p{percent}": quantile(percent / 100, latency) for percent in (50, 90, 99)},
        ),
        graph("Rejects a second", "short", {"{{reason}}": f"{by_reason} > 0 or {in_all}"}),
        graph(
            "Fallbacks to dead reckoning, a second",
            "short",
            {
                "{{fallback}}": fleet_rate(
                    "nextfix_predictions_total", 'fallback!="none"', by="fallback"
                )
            },
        ),
        graph("Vehicles", "short", {"{{status}}": "max by (status) (nextfix_monitor_vehicles)"}),
        graph(
            "Pings in a batch", "short", {"{{service}}": mean("nextfix_batch_pings", by="service")}
        ),
        graph(
            "Inference time of a batch",
            "s",
            {
                "{{device}}, mean": mean(inference, by="device"),
                "{{device}}, p99": quantile(0.99, inference, by="device"),
            },
        ),
        graph(
            "Transactions a second",
            "short",
            {"{{service}}, {{outcome}}": rate("nextfix_transactions_total", by="service, outcome")},
        ),
        graph(
            "Cores in use",
            "short",
            {
                "{{instance}}": f"rate(process_cpu_seconds_total[$__rate_interval]) {worker}",
                "monitor": "rate(nextfix_monitor_process_cpu_seconds_total[$__rate_interval])",
            },
            span=12,
        ),
        graph(
            "Memory",
            "bytes",
            {
                "{{instance}}": f"process_resident_memory_bytes {worker}",
                "monitor": "nextfix_monitor_process_resident_memory_bytes",
            },
            span=12,
        ),
    ]


def dashboards() -> dict[str, str]:
    """JSON by file name."""
    boards = {
        "accuracy.json": board("nextfix-accuracy", "nextfix: accuracy", accuracy()),
        "pipeline.json": board("nextfix-pipeline", "nextfix: pipeline health", pipeline()),
    }
    encoder = JSONEncoder(sort_keys=True, indent=1)
    return {name: encoder.encode(built.build()) + "\n" for name, built in boards.items()}


if __name__ == "__main__":
    for name, text in dashboards().items():
        (FOLDER / name).write_text(text)
