"""Asking a real Prometheus what the dashboards ask it."""

import json
import math
from urllib.parse import urlencode

from deploy.grafana.generate import FOLDER
from tests.monitor.fleets import fetch


def query(prometheus, expression):
    expression = expression.replace("$__rate_interval", "1m")
    status, body = fetch(f"{prometheus}/api/v1/query?{urlencode({'query': expression})}")
    assert status == 200, (expression, body)
    return body["data"]["result"]


def dashboard_queries():
    """Every query of every panel and annotation, with its title."""
    for path in FOLDER.iterdir():
        board = json.loads(path.read_text())
        yield from ((note["name"], note["expr"]) for note in board["annotations"]["list"])
        for panel in board["panels"]:
            yield from ((panel["title"], target["expr"]) for target in panel["targets"])


def without_data(prometheus):
    """The titles of the panels with a query that gives no number."""
    return [
        title
        for title, expression in dashboard_queries()
        if not any(math.isfinite(float(row["value"][1])) for row in query(prometheus, expression))
    ]
