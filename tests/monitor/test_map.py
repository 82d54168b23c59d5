import re
from urllib.parse import quote

import pytest
from aiohttp import web
from playwright.sync_api import expect

from nextfix.sources.simulator import simulate
from nextfix_services.monitor.server import web_app
from nextfix_services.monitor.state import State
from tests.monitor.browser import browsing
from tests.monitor.fleets import drive, fetch, served

pytestmark = pytest.mark.tools
DRIVE = range(2, 203, 10)

# Where a canvas has been drawn on, in the page's pixels.
PAINTED = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const corner = canvas.getBoundingClientRect();
  const pixels = [];
  for (let at = 0; at < data.length / 4; at++) {
    if (data[4 * at + 3] === 0) continue;
    pixels.push([corner.x + (at % canvas.width), corner.y + Math.floor(at / canvas.width)]);
  }
  return pixels;
}"""


@pytest.fixture
def url(state):
    with served(web_app(state, lag=lambda: 0)) as url:
        yield url


@pytest.fixture
def page(url):
    with browsing() as page:
        yield page


def test_it_follows_a_fleet_from_none_to_ten_thousand_with_no_other_host(state, worker, url, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    expect(page.locator("#verdict")).to_contain_text("Waiting")

    pings = simulate(10_000, 60)
    for part, shown in (
        (pings[:1], "1 in view"),
        (pings[1:], r"(9,\d{3}|10,000) in view, zoom in"),
    ):
        grown = State(state.clock)  # the server's thread must not see it half filled
        worker.tell(grown, part)
        vars(state).update(vars(grown))
        expect(page.locator("#in-view")).to_have_text(re.compile(shown))
    expect(page.locator("#counts")).to_contain_text("10,000")
    first = fetch(f"{url}/api/summary")[1]["recent_errors"]["positions"][0]
    baseline = page.locator("#errors .bar.baseline").first
    expect(baseline).to_have_text(f"{first['dead_reckoning_m']:.0f} m")
    assert len(page.eval_on_selector("canvas.dots", PAINTED)) > 10_000
    assert all(address.startswith(url) for address in asked)


@pytest.mark.parametrize("lon", [116, 179.985])
def test_a_click_shows_a_vehicle_in_full(state, worker, url, page, lon):
    worker.tell(state, drive("cab-7", DRIVE, lon=lon, occupied=1))
    page.goto(url)
    expect(page.locator("#in-view")).to_have_text("1 in view")
    x, y = page.eval_on_selector("canvas.dots", PAINTED)[0]
    path_xs = [x for x, _ in page.eval_on_selector("canvas.paths", PAINTED)]
    assert min(path_xs) < x - 100 and x + 100 < max(path_xs)  # the tail is west, the path east

    page.mouse.click(x, y)
    card = page.locator("#vehicle")
    expect(card.locator("h2")).to_have_text("cab-7")
    expect(card).to_contain_text(re.compile(r"Last 13 missed by\s*0\sm"))
    expect(card).to_contain_text("Arrives")
    for kind in ("track", "model", "miss", "destination"):
        expect(page.locator(f"#map path.{kind}").last).to_be_in_viewport()
    card.get_by_label("Close").click()
    expect(page.locator("#map .leaflet-overlay-pane path")).to_have_count(0)


def test_search_shows_ids_as_text_and_says_why_there_is_no_prediction(state, worker, url, page):
    odd = "<b>京 7</b>/#?"
    worker.tell(state, drive(odd, DRIVE), drive("lost", [2], lat=0, lon=0, speed=0))
    page.goto(f"{url}/#{quote(odd, safe='')}")
    card, search = page.locator("#vehicle"), page.get_by_label("Find a vehicle")
    expect(card).to_contain_text("Last fix")
    for typed, shown in [("los", "null_island"), ("京", odd), ("nobody", "no ping of it was seen")]:
        search.fill(typed)
        search.press("Enter")
        expect(card).to_contain_text(shown)
        assert page.locator("b").count() == 0


def test_tiles_come_from_the_chosen_server_and_a_lost_monitor_shows(state, worker, page):
    async def tile(request):
        return web.Response(
            text='<svg xmlns="http://www.w3.org/2000/svg"/>', content_type="image/svg+xml"
        )

    tile_server = web.Application()
    tile_server.router.add_get("/{z}/{x}/{y}", tile)
    worker.tell(state, drive("cab-7", DRIVE))
    with (
        served(tile_server) as tiles,
        served(web_app(state, lambda: 0, tiles=tiles + "/{z}/{x}/{y}")) as url,
    ):
        page.goto(url)
        expect(page.locator("img.leaflet-tile-loaded").first).to_be_attached()
    expect(page.locator("#connection")).to_have_text("Monitor not reachable")
