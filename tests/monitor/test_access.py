import base64

import pytest
from aiohttp import web

from nextfix.errors import NextfixError
from nextfix_services import metrics
from nextfix_services.monitor.access import OPEN_PATHS, check_exposure
from nextfix_services.monitor.server import web_app
from tests.monitor.fleets import drive, fetch, served, total

GUARDED = ["/", "/static/index.html", "/map/frame", "/api/fleet", "/api/vehicles/cab-7"]


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "monitor"])
def test_off_loopback_there_must_be_a_token(host):
    with pytest.raises(NextfixError, match="NEXTFIX_TOKEN"):
        check_exposure(host, "")
    check_exposure(host, "sesame")


def test_the_token_guards_all_but_health_and_metrics(state, worker):
    worker.tell(state, drive("cab-7", range(0, 200, 10), lat=40.123456))
    with served(web_app(state, lambda: 0, token="sé:same")) as url:
        for path in GUARDED:
            assert fetch(url + path)[0] == 401
            for wrong in ("Bearer sesame", "Bearer ", "Basic !é", basic("sé:same")):
                assert fetch(url + path, Authorization=wrong)[0] == 401
            assert fetch(url + path, Authorization="Bearer sé:same".encode())[0] == 200
            assert fetch(url + path, Authorization=basic("anyone:sé:same"))[0] == 200
        for path in OPEN_PATHS:
            status, body = fetch(url + path)
            assert status == 200 and "cab-7" not in body and "40.1234" not in body


def test_without_a_token_only_requests_for_localhost_are_answered(state):
    with served(web_app(state, lambda: 0)) as url:
        for host in ("localhost:6066", "127.0.0.1", "[::1]:6066"):
            assert fetch(f"{url}/api/fleet", Host=host)[0] == 200
        assert fetch(f"{url}/api/fleet", Host="rebound.example")[0] == 403
        assert fetch(f"{url}/metrics", Host="monitor:6066")[0] == 200


def test_a_tile_address_is_checked(state):
    with pytest.raises(NextfixError, match="--tiles"):
        web_app(state, lambda: 0, tiles="tiles.example")


def test_the_workers_metrics_and_health_are_part_of_the_monitors(state):
    async def answer(request):
        return web.Response(body=metrics.render(), status=503 if "ready" in request.path else 200)

    worker = web.Application()
    worker.add_routes(web.get(path, answer) for path in OPEN_PATHS)
    metrics.VEHICLES_TRACKED.set_function(lambda: 7)
    with served(worker) as worker_url, served(web_app(state, lambda: 0, worker_url)) as url:
        assert total(fetch(f"{url}/metrics")[1], "nextfix_vehicles_tracked") == 7
        assert [fetch(url + path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
    with served(web_app(state, lambda: 0, worker_url)) as url:
        assert [fetch(url + path)[0] for path in OPEN_PATHS] == [503, 503, 503]
