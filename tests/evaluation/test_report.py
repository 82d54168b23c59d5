import numpy as np
import pytest
from click.testing import CliRunner

import nextfix
from nextfix.evaluation.maps import error_map
from nextfix.sources.simulator import simulate
from nextfix_services.cli import main
from tests.evaluation.fleets import as_frame, askew, drive, steady
from tests.monitor.browser import browsing

MARKUP = "<b id=injected>$x$ & co</b>"


@pytest.mark.tools
def test_the_page_stands_alone_in_a_browser(tmp_path):
    path, pings = tmp_path / "new" / "report.html", as_frame(simulate(20, 3000))
    model = askew(MARKUP, 30, destinations=True)
    found = nextfix.evaluate(model, pings, against="dead-reckoning", report=path).positions

    with browsing() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(path.as_uri())
        figures = {"by-lead": 2, "distribution": 2, "calibration": 2, "map": 1, "tracks": 6}
        for section, count in (figures | {"destinations": 2}).items():
            drawn = page.locator(f"#{section} svg").all()
            assert [svg.bounding_box()["height"] > 150 for svg in drawn] == [True] * count
        assert page.inner_text("h1") == MARKUP and page.locator("#injected").count() == 0
        first_row = page.locator("table tr").nth(1).locator("td").all_inner_texts()
        assert first_row[3:5] == [
            f"{m:.1f}" for m in found.filter(lead=1, motion="moving")["error_m"]
        ]
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]
    assert pings["vehicle"][0] not in path.read_text()


@pytest.mark.parametrize(
    ("pings", "left_out"),
    [(drive("parked", np.zeros(30)), "distribution"), (steady(pings=3), "map")],
)
def test_figures_with_no_cases_are_left_out(pings, left_out, tmp_path):
    nextfix.evaluate("dead-reckoning", pings, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert 'id="by-lead"' in page and f'id="{left_out}"' not in page


def test_a_fleet_on_two_continents_is_mapped_where_it_is_busiest():
    around = np.random.default_rng(0).uniform(-0.02, 0.02, (1000, 3))
    centres = np.repeat([[-16.8, 180, 50], [48, 11, 50]], [700, 300], axis=0)
    places = centres + around
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    drawn = error_map(places)
    assert (round(drawn.lat, 1), abs(round(drawn.lon))) == (-16.8, 180)
    assert 0.6 < drawn.share_shown <= 0.7 and drawn.cell_m < 500


def test_a_forgotten_name_does_not_cost_a_data_file(tmp_path):
    files = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"]
    for file in files:
        steady().write_csv(file)
    ran = CliRunner().invoke(main, ["evaluate", "dead-reckoning", "--report", *map(str, files)])
    assert ran.exit_code == 1 and "must end in .html" in ran.output
    assert files[0].read_text() == files[1].read_text()
