"""Numba, for the loops in which each ping depends on the one before."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use and cache on disk. The GIL is released, so heartbeats go on."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
