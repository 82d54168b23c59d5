"""What the map draws, packed as float32 so that ten thousand vehicles cost next to nothing.

static/frame.js reads it. There are no ids: a click asks the API which vehicle is there.
"""

import numpy as np

from nextfix.settings import PATH_POINTS
from nextfix_services.monitor.outlook import Box, Outlook

MAX_VEHICLES = 50_000
MAX_WITH_TAILS = 3000
TAIL_FIXES = 8
SILENT_SHOWN_MS = 3600_000


def frame(outlook: Outlook, box: Box) -> bytes:
    """Six float64, then a row of float32 for each vehicle. A crowd is thinned out evenly."""
    fleet = outlook.fleet
    slots = outlook.present().within(box).slot
    silent_ms = outlook.now_ms - outlook.path_end_ms(fleet.newest["time_ms"][slots])
    slots = slots[silent_ms < SILENT_SHOWN_MS]
    in_view = len(slots)
    slots = slots[:: in_view // MAX_VEHICLES + 1]
    newest = fleet.newest[slots]
    columns = [
        newest["lat"],
        newest["lon"],
        (newest["time_ms"] - outlook.now_ms) / 1000,
        (fleet.step_ms - newest["time_ms"] % fleet.step_ms) / 1000,
        newest["fallback"],
        newest["offsets"].reshape(-1, 2 * PATH_POINTS),
    ]
    tail_fixes = TAIL_FIXES if len(slots) <= MAX_WITH_TAILS else 0
    if tail_fixes:
        earlier, on_track = fleet.history(slots)
        for name in ("lat", "lon"):
            columns.append(np.where(on_track, earlier[name], np.nan)[:, -2 : -2 - tail_fixes : -1])
    rows = np.column_stack(columns).astype("<f4")
    header = [outlook.now_ms, fleet.step_s, in_view, len(rows), PATH_POINTS, tail_fixes]
    return np.array(header, "<f8").tobytes() + rows.tobytes()
