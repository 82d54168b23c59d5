"""Each fault fires its alert and no other, under promtool."""

import re

import pytest
import yaml

from nextfix_services import metrics
from tests.deploy.programs import ROOT, output

RULES = ROOT / "deploy/prometheus/alerts.yml"
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}


def per_minute(rise):
    return f"0+{rise}x60"


def steady(value):
    return f"{value}+0x60"


def scores(model="lstm", cases=1000, error_m=150, coverage=0.9):
    own = f'model="{model}", motion="moving", lead_seconds="30"'
    error = "nextfix_position_error_meters"
    return {
        f'{error}_count{{{own}, method="model"}}': per_minute(cases),
        f'{error}_sum{{{own}, method="model"}}': per_minute(cases * error_m),
        f'{error}_sum{{{own}, method="dead_reckoning"}}': per_minute(cases * 200),
        f"nextfix_positions_covered_total{{{own}}}": per_minute(cases * coverage),
    }


ACCEPTED = "nextfix_pings_accepted_total"
JUMPS = 'nextfix_pings_rejected_total{reason="jump"}'
FALLBACKS = 'nextfix_predictions_total{model="lstm", fallback="outside_area"}'
LAG = 'nextfix_consumer_lag_records{service="ingest"}'
ROUTER_UP = 'nextfix_service_up{service="router"}'
ARCHIVER_UP = 'nextfix_service_up{service="archiver"}'
ARCHIVED = 'nextfix_batch_pings_count{service="archiver"}'
LEARNED_UNTIL = "nextfix_model_learned_until_timestamp_seconds"
GONE = "1+0x20 stale"

HEALTHY = {
    **scores(),
    ACCEPTED: per_minute(1000),
    JUMPS: per_minute(10),
    'nextfix_predictions_total{model="lstm", fallback="none"}': per_minute(1000),
    FALLBACKS: per_minute(10),
    LAG: steady(50),
    "nextfix_monitor_lag_records": steady(0),
    "nextfix_split_vehicles": steady(0),
    **{
        f'nextfix_service_up{{service="{name}"}}': steady(1)
        for name in ("ingest", "router", "predictor", "scorer")
    },
}

# What differs from a healthy hour, and the alert that fires at its end.
CASES = {
    "healthy": ({}, None),
    "worse": (scores(error_m=220), "NextfixWorseThanDeadReckoning"),
    "worse on a few cases": (scores(cases=10, error_m=900, coverage=0.1), None),
    "the built-in model": (scores("dead-reckoning", error_m=210, coverage=0.6), None),
    "radius too small": (scores(coverage=0.7), "NextfixCoverageDrifting"),
    "radius too large": (scores(coverage=0.99), "NextfixCoverageDrifting"),
    "falling back": ({FALLBACKS: per_minute(300)}, "NextfixFallingBack"),
    "lag grows": ({LAG: per_minute(500)}, "NextfixLagGrowing"),
    "the monitor's lag grows": (
        {"nextfix_monitor_lag_records": per_minute(50)},
        "NextfixLagGrowing",
    ),
    "a backlog shrinks": ({LAG: "900000-9000x60"}, None),
    "lag saws": ({LAG: "0 4000 9000 " * 21}, None),
    "rejects": ({JUMPS: per_minute(300)}, "NextfixRejectsSurging"),
    "repeats": ({'nextfix_pings_rejected_total{reason="repeat"}': per_minute(3000)}, None),
    "no input": ({ACCEPTED: "0+1000x40 40000+0x20", JUMPS: steady(0)}, "NextfixNoInput"),
    "a pause": ({ACCEPTED: "0+1000x52 52000+0x8", JUMPS: steady(0)}, None),
    "split": ({"nextfix_split_vehicles": steady(3)}, "NextfixVehiclesSplit"),
    "partitions added": ({"nextfix_split_vehicles": "0+0x49 3+0x10"}, None),
    "a stage is stuck": ({ROUTER_UP: steady(0)}, "NextfixServiceDown"),
    "a stage is gone": ({ROUTER_UP: GONE}, "NextfixServiceDown"),
    "the monitor is gone": ({ACCEPTED: GONE, JUMPS: GONE}, "NextfixServiceDown"),
    "archiving": ({ARCHIVER_UP: steady(1), ARCHIVED: per_minute(6)}, None),
    "the archive is full": (
        {ARCHIVER_UP: steady(1), ARCHIVED: steady(9)},
        "NextfixArchiverStalled",
    ),
    "the archiver is gone": ({ARCHIVER_UP: GONE, ARCHIVED: GONE}, "NextfixArchiverStalled"),
    # The hour is the first of 1970.
    "an old model": ({LEARNED_UNTIL: steady(-31 * 86_400)}, "NextfixModelOld"),
    "a recent model": ({LEARNED_UNTIL: steady(-29 * 86_400)}, None),
    "a refused model": ({"nextfix_model_refused": steady(1)}, "NextfixModelRefused"),
    "a restart": ({ROUTER_UP: "1+0x58 stale"}, None),
}


@pytest.mark.tools
@pytest.mark.parametrize("case", CASES)
def test_what_fires(case, tmp_path):
    changes, alert = CASES[case]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "60m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    series = [
        {"series": name, "values": values.strip()} for name, values in (HEALTHY | changes).items()
    ]
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": [firing]}]
    file = tmp_path / "test.yml"
    file.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    assert "SUCCESS" in output("promtool", "test", "rules", file)


def test_every_alert_is_tested_says_what_to_do_and_is_in_the_manual():
    assert {alert for _, alert in CASES.values() if alert} == set(ALERTS)
    manual = (ROOT / "docs/monitor.md").read_text()
    for name, rule in ALERTS.items():
        assert rule["annotations"]["action"] and f"`{name}`" in manual


def declared_metrics():
    monitors = {m.name for m in vars(metrics).values() if isinstance(m, metrics.Declared)}
    workers = re.findall(r"# TYPE (nextfix_\w+)", metrics.render().decode())
    return monitors | set(workers)


def test_alerts_use_only_declared_metrics():
    used = re.findall(r"(?<![:\w])(nextfix_\w+?)(?:_sum|_count)?\b", RULES.read_text())
    assert used and set(used) <= declared_metrics()


def test_every_metric_is_in_the_manual():
    manual = (ROOT / "docs/monitor.md").read_text()
    assert {name for name in declared_metrics() if f"`{name}`" not in manual} == set()
