"""Numba, for the loops in which each ping depends on the one before."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_CONSTANTS = ("blocks.py", "reasons.py", "settings.py")


def compiled(function: F) -> F:
    """Compile on first use and cache on disk. The GIL is released, so heartbeats go on."""
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    # Numba checks only a function's own file, so after an upgrade it would go on running the old
    # code of whatever that calls in other files.
    index = dispatcher._cache._cache_file
    index._source_stamp = index._source_stamp, _stamp()
    return cast(F, dispatcher)


@cache
def _stamp() -> str:
    """A digest of all sources that compiled code can draw on."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"@compiled" in source or path.name in _CONSTANTS:
            digest.update(source)
    return digest.hexdigest()
