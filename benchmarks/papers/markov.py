"""objectTra-MM as the second paper describes it: two variable-order Markov models, one for each
cluster of similar vehicles and one for each cluster of similar trajectories, whose votes add up."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.papers.geohashes import Geohashes
from nextfix.geo import offsets_m
from nextfix.models.clustered_lstm import clusters_of
from nextfix.models.stepwise import Trails
from nextfix.stages.route import Router
from nextfix.table import Array
from nextfix.training.stepwise import MoveExamples

MAX_ORDER = 3
MIN_VISITS = 3
"""A context that was seen less often gives way to a shorter one."""
VEHICLE_GROUPS = 5
_DISTRICTS = Geohashes(5)
_CELLS = [f"cell_{back}" for back in range(MAX_ORDER)]


class ClusteredMarkov:
    def __init__(
        self, examples: MoveExamples, vehicles: Array, router: Router, geohashes: Geohashes
    ) -> None:
        self._router, self._geohashes = router, geohashes
        trails = examples.trails
        self._groups = _group_vehicles(vehicles, trails)
        following = geohashes.at(trails.lat, trails.lon, examples.moves[:, None])[:, 0]
        seen = self._contexts(trails, vehicles).with_columns(next=following)
        self._chains = [
            [_transitions(seen, [cluster, *_CELLS[:order]]) for order in range(MAX_ORDER, 0, -1)]
            for cluster in ("group", "route")
        ]

    def next_move(self, trails: Trails, vehicles: Array) -> Array:
        """To the middle of the likeliest cell. A vehicle stays put if that is its own, or if
        neither model knows its cell."""
        asked = self._contexts(trails, vehicles).with_row_index()
        votes = []
        for orders in self._chains:
            unanswered = asked
            for table in orders:
                found = unanswered.join(table, table.drop("next", "share").columns)
                votes.append(found.select("index", "cell_0", "next", "share"))
                unanswered = unanswered.join(found, "index", how="anti")
        totals = pl.concat(votes).group_by("index", "cell_0", "next").sum().sort("share", "next")
        leaving = totals.unique("index", keep="last").filter(pl.col("next") != pl.col("cell_0"))

        rows, moves = leaving["index"].to_numpy(), np.zeros((len(trails), 2), np.float32)
        centres = self._geohashes.centres(leaving["next"].to_numpy())
        moves[rows] = np.column_stack(offsets_m(trails.lat[rows], trails.lon[rows], *centres))
        moves[rows] -= trails.points[rows, 0]
        return moves

    def _contexts(self, trails: Trails, vehicles: Array) -> pl.DataFrame:
        cells = self._geohashes.at(trails.lat, trails.lon, trails.points[:, :MAX_ORDER])
        return pl.DataFrame(cells, _CELLS, orient="row").with_columns(
            group=pl.Series(vehicles.tolist()).replace_strict(self._groups, default=-1),
            route=clusters_of(trails, self._router),
        )


@dataclass(frozen=True)
class MarkovStepper:
    """The model, for trails that are of these vehicles."""

    markov: ClusteredMarkov
    vehicles: Array

    def next_move(self, trails: Trails, clusters: Array | None) -> Array:
        return self.markov.next_move(trails, self.vehicles[: len(trails)])


def _group_vehicles(vehicles: Array, trails: Trails) -> dict[str, int]:
    """By the Hellinger distance between their shares of time in each district."""
    names, row = np.unique(vehicles.astype(str), return_inverse=True)
    districts = _DISTRICTS.at(trails.lat, trails.lon, trails.points[:, :1])[:, 0]
    visits = csr_matrix((np.ones(len(row)), (row, np.unique(districts, return_inverse=True)[1])))
    k_means = KMeans(min(VEHICLE_GROUPS, len(names)), random_state=0)
    groups = k_means.fit_predict(normalize(visits, "l1").sqrt())
    return dict(zip(names.tolist(), groups.tolist(), strict=True))


def _transitions(seen: pl.DataFrame, context: list[str]) -> pl.DataFrame:
    visits = pl.col("len").sum().over(context)
    counts = seen.group_by(*context, "next").len().filter(visits >= MIN_VISITS)
    return counts.select(*context, "next", share=pl.col("len") / visits)
