"""Points of interest, read from a file and counted by zone and category."""

from pathlib import Path

import numpy as np
import polars as pl

from nextfix.errors import NextfixError
from nextfix.models.destinations.features import Geography
from nextfix.models.destinations.zones import nearest_zone
from nextfix.table import Array

MAX_CATEGORIES = 16
"""The commonest are counted one by one, and the rest together."""
MAX_FILE_BYTES = 1 << 30
_NAMES = {"latitude": "lat", "longitude": "lon", "lng": "lon"}


def read_places(path: Path) -> pl.DataFrame:
    """A CSV file with the columns lat, lon and category."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise NextfixError(f"--places {path} is over 1 GiB: cut it to the fleet's area")
        table = pl.read_csv(path, infer_schema=False, glob=False)
        table = table.rename(lambda name: _NAMES.get(name.strip().lower(), name.strip().lower()))
        degrees = pl.col("lat", "lon").str.strip_chars().cast(pl.Float64, strict=False)
        places = table.select(degrees, pl.col("category").fill_null(""))
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise NextfixError(
            f"--places {path} must be a CSV file with the columns lat, lon and category: {cause}"
        ) from error
    on_earth = (places["lat"].abs() <= 90) & (places["lon"].abs() <= 180)
    bad = (~on_earth.fill_null(False)).arg_true()
    if len(bad):
        raise NextfixError(f"--places {path}: row {bad[0] + 1} has no valid lat and lon")
    return places


def count_interests(places: pl.DataFrame, geography: Geography) -> Array:
    """(zones, categories) scaled counts. A place far from every zone counts for none."""
    points = geography.plane.project(places["lat"].to_numpy(), places["lon"].to_numpy())
    zones = nearest_zone(points, geography.centroids)
    near = np.linalg.norm(points - geography.centroids[zones], axis=1) <= 1
    if not near.any():
        raise NextfixError("none of --places is near where trips end; are lat and lon swapped?")
    names = places["category"].filter(near).to_numpy()
    _, category, counts = np.unique(names, return_inverse=True, return_counts=True)
    column = np.argsort(-counts, kind="stable").argsort()[category].clip(max=MAX_CATEGORIES)
    interests = np.zeros((len(geography.centroids), column.max() + 1), np.float32)
    np.add.at(interests, (zones[near], column), 1)
    scaled: Array = np.log1p(interests) / 2
    return scaled
