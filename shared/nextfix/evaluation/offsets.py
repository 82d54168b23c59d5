"""`geo.offset_m` for arrays."""

import numpy as np

from nextfix.geo import METRES_PER_DEGREE
from nextfix.table import Array


def offsets_m(lat: Array, lon: Array, to_lat: Array, to_lon: Array) -> tuple[Array, Array]:
    """Metres east and north; what `geo.displace` undoes."""
    east_degrees = (to_lon - lon + 180) % 360 - 180
    east = east_degrees * METRES_PER_DEGREE * np.cos(np.radians(lat))
    return east, (to_lat - lat) * METRES_PER_DEGREE
