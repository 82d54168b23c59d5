"""A comparison as one HTML page that needs no network and runs no script."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from nextfix.errors import NextfixError
from nextfix.evaluation import charts, drawing, maps
from nextfix.evaluation.comparison import SHOWN_LEAD, Comparison
from nextfix.evaluation.tables import LABELS, comparison_tables
from nextfix.settings import SCORED_LEADS

_TRACK_PERCENTILES = (5, 25, 45, 60, 80, 95)


def check_report_path(path: Path) -> None:
    """Before the work, and so that a forgotten name cannot make the page replace a data file."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise NextfixError(f"the report's name must end in .html, unlike {path}")


def write_report(comparison: Comparison, path: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nextfix.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    positions, destinations = comparison.frames()
    names = [entrant.model.name for entrant in comparison.entrants]
    headline = positions.filter(pl.col("lead").is_in(SCORED_LEADS), model=names[0], motion="moving")
    with drawing.report_style():
        page = templates.get_template("report.html").render(
            comparison=comparison,
            drawing=drawing,
            names=names,
            labels=[LABELS.get(name, name) for name in names],
            span=[_minute(comparison.first_ms), _minute(comparison.last_ms)],
            headline=headline.to_dicts(),
            tables=comparison_tables(positions, destinations),
            shown_lead_s=SHOWN_LEAD * comparison.settings.step_s,
            **_position_figures(comparison, positions),
            destinations={
                title: charts.destination_error(destinations, names, column)
                for title, column in (("Place", "error_m"), ("Arrival time", "arrival_error_s"))
                if len(destinations)
            },
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise NextfixError(f"cannot write {path}: {error.strerror}") from error


def _position_figures(comparison: Comparison, positions: pl.DataFrame) -> dict[str, Any]:
    """Those that there are cases for."""
    by_motion = positions.partition_by("motion", as_dict=True)
    moving_leads = positions.filter(pl.col("lead").is_in((SHOWN_LEAD, 12)), motion="moving")
    calibration = {}
    if by_motion:
        calibration["By lead; parked vehicles dotted"] = charts.coverage_by_lead(positions)
    if ("moving",) in by_motion:
        calibration["By size of radius; moving vehicles"] = charts.coverage_by_radius(comparison)
    places = comparison.places.places
    return {
        "by_lead": {
            f"{motion} vehicles".capitalize(): charts.error_by_lead(rows)
            for (motion,), rows in by_motion.items()
        },
        "distributions": {
            f"{lead_s} s ahead": charts.error_distribution(comparison, lead)
            for lead, lead_s in sorted(set(moving_leads.select("lead", "lead_s").rows()))
        },
        "calibration": calibration,
        "map": maps.error_map(places) if len(places) else None,
        "tracks": _tracks(comparison),
    }


def _tracks(comparison: Comparison) -> list[dict[str, Any]]:
    tracks = comparison.tracks.from_best_to_worst()
    ranks = sorted({p * len(tracks) // 100 for p in _TRACK_PERCENTILES if tracks})
    return [
        {
            "svg": maps.track_map(tracks[rank]),
            "worse_than": rank / len(tracks),
            "error_m": tracks[rank].error_m(tracks[rank].paths[0]),
            "dead_reckoning_m": tracks[rank].error_m(tracks[rank].dead_reckoning),
        }
        for rank in ranks
    ]


def _minute(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).strftime("%Y-%m-%d %H:%M")
