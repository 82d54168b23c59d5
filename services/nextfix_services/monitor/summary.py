"""The scoreboard as JSON."""

from typing import Any

import numpy as np

from nextfix.blocks import Fallback
from nextfix.settings import SCORED_ELAPSED_S, SCORED_LEADS
from nextfix.table import Array
from nextfix_services.monitor.answers import Json, iso
from nextfix_services.monitor.outlook import Outlook
from nextfix_services.monitor.state import State
from nextfix_services.monitor.totals import MOTIONS


def summary(state: State, lag: int | None) -> Json:
    board, outlook = state.scoreboard, state.outlook()
    step_s = state.fleet.step_s
    predictions = board.overall.predictions.tolist()
    return {
        "time": iso(outlook.now_ms) if len(outlook.slots) else None,
        "model": board.serving,
        "step_s": step_s if board.serving is not None else None,
        "lag": lag,
        "vehicles": vehicle_counts(outlook) | {"split": state.fleet.split_vehicles(state.clock())},
        "pings": {
            "accepted": board.accepted,
            "rejected": {reason.label: count for reason, count in board.rejected.most_common()},
        },
        "predictions": sum(predictions),
        "fallbacks": {
            why.name.lower(): predictions[why] for why in Fallback if why and predictions[why]
        },
        "destinations": board.overall.destinations,
        "errors": _errors(board.overall.totals[0], step_s),
        "recent_errors": _errors(board.recent[0], step_s),
        "errors_by_model": {
            model: _errors(record.totals[0], step_s) for model, record in board.models.items()
        },
    }


def vehicle_counts(outlook: Outlook) -> dict[str, int]:
    live = int(outlook.is_live(outlook.slots).sum())
    return {
        "predicted": live,
        "silent": len(outlook.slots) - live,
        "rejected": len(outlook.fleet.slots) - len(outlook.slots),
    }


def _errors(totals: Any, step_s: int) -> Json:
    positions = [
        {"lead_s": SCORED_LEADS[lead] * step_s, "motion": MOTIONS[motion]}
        | _means(
            totals["positions_covered"][lead, motion],
            error_m=totals["position_error"][0, lead, motion],
            dead_reckoning_m=totals["position_error"][1, lead, motion],
            stay_put_m=totals["position_error"][2, lead, motion],
        )
        for motion, lead in np.ndindex(len(MOTIONS), len(SCORED_LEADS))
    ]
    destinations = [
        {"elapsed_s": elapsed_s}
        | _means(
            totals["arrivals_covered"][row],
            error_m=totals["destination_error"][0, row],
            stay_put_m=totals["destination_error"][1, row],
            arrival_error_s=totals["arrival_error"][row],
        )
        for row, elapsed_s in enumerate(SCORED_ELAPSED_S)
    ]
    return {
        "positions": [row for row in positions if "cases" in row],
        "destinations": [row for row in destinations if "cases" in row],
    }


def _means(covered: float, **histograms: Array) -> Json:
    cases = float(histograms["error_m"][:-1].sum())
    if not round(cases):  # recent cases fade, so they are not whole
        return {}
    means = {name: round(float(counts[-1]) / cases, 2) for name, counts in histograms.items()}
    return {"cases": round(cases), **means, "coverage": round(float(covered) / cases, 4)}
