"""Lets a compiled loop ask early for the record of a vehicle that it will come to.

A fleet's state is larger than the processor's cache, and its pings come in no order.
"""

from typing import Any

import numba
from llvmlite import ir

from nextfix.jit import compiled
from nextfix.table import Array

_ROWS_AHEAD = 3
_LINE_BYTES = 64
_TO_WRITE, _KEEP_NEAR, _DATA = 1, 3, 1


@compiled
def fetch_ahead(records: Array, slots: Array, row: int) -> None:
    """Only a hint: it changes nothing, even for a slot that does not exist."""
    if row + _ROWS_AHEAD < len(slots):
        start = records.ctypes.data + slots[row + _ROWS_AHEAD] * records.itemsize
        for byte in range(0, records.itemsize, _LINE_BYTES):
            _prefetch(start + byte)


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    """https://llvm.org/docs/LangRef.html#llvm-prefetch-intrinsic"""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, option = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, option, option, option])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        options = map(option, (_TO_WRITE, _KEEP_NEAR, _DATA))
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), *options])

    return numba.void(numba.intp), generate
