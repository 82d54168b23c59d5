"""Keras as the models use it: on which device, and as one compiled call."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # so that workers can share a card
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the same, for JAX
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # XLA compiles the models; this only prints
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras
import numpy as np

from nextfix.errors import NextfixError
from nextfix.table import Array

__all__ = [
    "BATCH_SIZES",
    "Compiled",
    "Tensor",
    "choose_device",
    "keras",
    "set_weights",
    "weights_of",
]

Tensor = Any

# Each size is compiled once, at start. On a CPU, a call costs about as much as 80 rows.
BATCH_SIZES = {"cpu": (64, 1024), "gpu": (256, 16_384)}


def choose_device(wanted: str, threads: int = 0) -> str:
    """Resolve "auto", "cpu" or "gpu". 0 threads means one for each core."""
    if keras.backend.backend() == "jax":
        import jax

        has_gpu = jax.default_backend() == "gpu"
        if wanted == "cpu":
            jax.config.update("jax_default_device", jax.devices("cpu")[0])
    else:
        import tensorflow as tf

        # TensorFlow takes these only before its first operation; after that, the first call's hold.
        with suppress(RuntimeError):
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(threads)
            if wanted == "cpu":
                tf.config.set_visible_devices([], "GPU")
        has_gpu = bool(tf.config.get_visible_devices("GPU"))
        tf.config.experimental.enable_tensor_float_32_execution(False)  # it would cost metres
        tf.get_logger().setLevel("ERROR")
    if wanted == "gpu" and not has_gpu:
        raise NextfixError("--device gpu: no GPU was found. It needs nextfix's `gpu` extra")
    return "gpu" if has_gpu and wanted != "cpu" else "cpu"


class Compiled:
    """A function of tensors as a function of arrays of any length, compiled by XLA."""

    def __init__(
        self, function: Callable[..., Tensor], example: Sequence[Array], device: str
    ) -> None:
        """`example` gives the arguments' types and shapes. The function returns one tensor."""
        self._sizes = BATCH_SIZES[device]
        self._functions = {}
        for size in self._sizes:
            blank = [np.zeros((size, *column.shape[1:]), column.dtype) for column in example]
            self._functions[size] = _compile(function, blank)
            self._functions[size](*blank)

    def __call__(self, *columns: Array) -> Array:
        small, large = self._sizes
        results, start, rows = [], 0, len(columns[0])
        while start < rows:
            size = small if rows - start <= 3 * small else large
            batch = [_padded(column[start : start + size], size) for column in columns]
            results.append(np.asarray(self._functions[size](*batch)))
            start += size
        return np.concatenate(results)[:rows]


def _compile(function: Callable[..., Tensor], blank: list[Array]) -> Callable[..., Tensor]:
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)  # type: ignore[no-any-return]
    import tensorflow as tf

    traced = tf.function(function, jit_compile=True, autograph=False)
    concrete = traced.get_concrete_function(*(tf.TensorSpec(b.shape, b.dtype) for b in blank))
    return lambda *batch: concrete(*map(tf.constant, batch))


def _padded(column: Array, size: int) -> Array:
    if len(column) == size:
        return column
    return np.concatenate([column, np.zeros((size - len(column), *column.shape[1:]), column.dtype)])


def weights_of(network: Any) -> dict[str, Array]:
    return {f"weight_{i}": weight for i, weight in enumerate(network.get_weights())}


def set_weights(network: Any, arrays: dict[str, Array]) -> None:
    network.set_weights([arrays[f"weight_{i}"] for i in range(len(network.weights))])
