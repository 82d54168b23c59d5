"""What `docker compose up` runs, on real Kafka, with a real Prometheus and a real browser."""

import re
from contextlib import suppress

import polars as pl
import pytest
from playwright.sync_api import expect

from nextfix_services.broker.tether import stop_tethered
from tests.deploy.panels import query, without_data
from tests.deploy.programs import output
from tests.deploy.stack import Stack
from tests.monitor.browser import browsing
from tests.monitor.fleets import fetch
from tests.monitor.waiting import eventually

pytestmark = pytest.mark.tools
SERVICES = ("ingest", "router", "predictor", "scorer", "monitor")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("compose")) as stack:
        setup = stack.start("setup")
        stack.start_kafka()
        assert setup.wait() == 0, stack.log("setup")
        stack.token = (stack.folder / "secrets/token").read_text().strip()
        stack.start_prometheus()
        for name in SERVICES:
            stack.start(name)
        for name in SERVICES:
            eventually(lambda name=name: stack.is_healthy(name), timeout_s=180, pause_s=1)
        stack.start("fleet")
        eventually(lambda: ask(stack, "/api/summary")["predictions"])
        yield stack


def ask(stack, path):
    status, body = fetch(stack.url("monitor") + path, Authorization=f"Bearer {stack.token}")
    assert status == 200, body
    return body


@pytest.fixture(scope="module")
def history(stack):
    """Half an hour of another fleet at once, since the live one takes minutes to end a trip."""
    eventually(lambda: query(stack.url("prometheus"), "nextfix_destinations_total"))
    file = stack.folder / "replayed.parquet"
    simulate = ["simulate", "--out", file, "--vehicles", 100, "--hours", 0.5, "--seed", 2]
    stack.finish("fleet", ["nextfix", *simulate], log="replay")
    pings = pl.read_parquet(file).with_columns(vehicle="old-" + pl.col("vehicle"))
    pl.concat([pings, pings.head(5)]).write_parquet(file)  # some repeats, to be rejected
    stack.finish("fleet", ["nextfix", "replay", file, "--speed", 600], log="replay")
    eventually(lambda: ask(stack, "/api/summary")["pings"]["accepted"] >= len(pings))


def test_the_live_fleet_is_predicted_by_the_trained_model_behind_a_token(stack):
    [vehicle] = ask(stack, "/api/vehicles?limit=1")["vehicles"]
    assert ask(stack, f"/api/vehicles/{vehicle}")["model"].startswith("lstm")
    assert fetch(f"{stack.url('monitor')}/api/vehicles/{vehicle}")[0] == 401


def test_every_query_of_every_panel_returns_data(stack, history):
    with suppress(AssertionError):
        eventually(lambda: not without_data(stack.url("prometheus")), timeout_s=30, pause_s=2)
    assert without_data(stack.url("prometheus")) == []


def test_no_alert_is_even_pending(stack, history):
    assert [row["value"][1] for row in query(stack.url("prometheus"), "up")] == ["1"] * 5
    assert query(stack.url("prometheus"), "model:nextfix_moving_cases:increase15m")
    faults = 'ALERTS{alertname!="NextfixCoverageDrifting"}'  # that one takes a fully trained model
    assert query(stack.url("prometheus"), faults) == []


@pytest.mark.parametrize("name", SERVICES)
def test_metrics_follow_prometheus_conventions(stack, history, name):
    status, text = fetch(f"{stack.url(name)}/metrics")
    assert status == 200 and "cab-" not in text
    output("promtool", "check", "metrics", input=text)


def test_the_map_shows_the_model_ahead(stack, history):
    with browsing(http_credentials={"username": "", "password": stack.token}) as page:
        page.goto(stack.url("monitor"))
        expect(page.locator("#verdict strong")).to_have_text(re.compile(r"\d+% less error"))
        expect(page.locator("#in-view")).to_have_text(re.compile(r"[1-9]\d* in view"))


def test_a_second_setup_keeps_the_token_and_the_model(stack):
    kept = [stack.folder / "secrets/token", stack.folder / "models/simulated/manifest.json"]
    written = [path.stat().st_mtime_ns for path in kept]
    assert stack.start("setup").wait() == 0
    assert [path.stat().st_mtime_ns for path in kept] == written


def test_every_service_stops_cleanly_and_the_monitor_even_without_kafka(stack):
    for name in SERVICES:
        if name == "monitor":
            stack.broker.stop()
        assert stop_tethered(stack.processes[name], grace_s=30) == 0, stack.log(name)
        assert "Traceback" not in stack.log(name)
