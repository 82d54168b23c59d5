"""A store's models as a table."""

from operator import itemgetter

import msgspec

from nextfix.evaluation.tables import Columns, print_table
from nextfix.learning.store import Store
from nextfix.models.folder import MANIFEST, Manifest
from nextfix.settings import DEAD_RECKONING, SCORED_LEADS

_HEADINGS = ("model", "state", "promoted", "data", "area", "held-out error", "dead reckoning")


def print_models(store: Store) -> None:
    index = store.index()
    lead_s = SCORED_LEADS[1] * index.settings.step_s
    rows = []
    for version in reversed(index.versions):
        state = "serving" if version.name == index.line[0] else "earlier"
        row = dict.fromkeys(_HEADINGS, "") | {
            "model": version.name,
            "state": "rolled back" if version.rolled_back else state,
            "promoted": f"{version.promoted:%Y-%m-%dT%H:%MZ}",
        }
        if version.name != DEAD_RECKONING:
            row |= _described(store.storage.read(f"models/{version.name}/{MANIFEST}"), lead_s)
        rows.append(row)
    columns: Columns = {heading: itemgetter(heading) for heading in _HEADINGS}
    title = f"{store.storage} has {index.settings}. Errors: moving vehicles, {lead_s} s ahead"
    print_table(title, columns, rows)


def _described(text: bytes | None, lead_s: int) -> dict[str, str]:
    try:
        manifest = msgspec.json.decode(text or b"", type=Manifest)
        data = manifest.trained_on
        described = {
            "data": f"{data['first_fix'][:16]}Z to {data['last_fix'][:16]}Z",
            "area": "{south}, {west} to {north}, {east}".format(**data["area"]),
        }
        for row in manifest.held_out["positions"]:
            if (row["motion"], row["lead_s"]) == ("moving", lead_s):
                described["held-out error"] = f"{row['error_m']:,.1f} m"
                described["dead reckoning"] = f"{row['dead_reckoning_m']:,.1f} m"
    except (msgspec.DecodeError, KeyError):
        return {"data": "its manifest is missing or damaged"}
    return described
