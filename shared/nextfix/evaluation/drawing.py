"""The look that the report's figures share, and their way into the page."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MODEL_COLOURS = ("#0d9488", "#7c3aed", "#ea580c", "#db2777", "#2563eb", "#65a30d")
DEAD_RECKONING_COLOUR = "#64748b"
STAY_PUT_COLOUR = "#b6c0ce"
INK = "#0f172a"

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # text stays text, in the page's own font
    "svg.hashsalt": "nextfix",  # the same figures give the same page
    "font.size": 9,
    "text.color": DEAD_RECKONING_COLOUR,
    "axes.labelcolor": DEAD_RECKONING_COLOUR,
    "axes.edgecolor": "#cbd5e1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e8edf3",
    "xtick.color": "#cbd5e1",
    "xtick.labelcolor": DEAD_RECKONING_COLOUR,
    "ytick.labelcolor": DEAD_RECKONING_COLOUR,
    "ytick.left": False,
    "lines.linewidth": 2,
    "lines.solid_capstyle": "round",
}


def model_colour(index: int) -> str:
    return MODEL_COLOURS[index % len(MODEL_COLOURS)]


@contextmanager
def report_style() -> Iterator[None]:
    """Figures are made and saved inside this, which leaves a caller's own style alone."""
    with matplotlib.style.context(_STYLE, after_reset=True):
        yield


def new_axes(width_in: float = 5.2, height_in: float = 3.1) -> Axes:
    return Figure((width_in, height_in), layout="constrained").subplots()


def as_svg(axes: Axes) -> Markup:
    """Figures hold no text of the user's: names are in the page's legends, where it is escaped."""
    figure, text = axes.get_figure(root=True), io.StringIO()
    assert figure is not None
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", dpi=150, transparent=True, metadata=no_metadata)
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
