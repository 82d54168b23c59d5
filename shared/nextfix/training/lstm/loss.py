"""What the default model is trained to lessen: distance, not its square, which wild fixes rule."""

from collections.abc import Callable

import numpy as np

from nextfix.models.backend import Tensor, keras
from nextfix.settings import COVERAGE, PATH_POINTS
from nextfix.table import Array
from nextfix.training.examples import REAL_FIXES, PathExamples

ops = keras.ops

TARGET_SHAPE = (3, PATH_POINTS + REAL_FIXES)
"""East and north in units, and where along the path that is, counted in points. First come the
grid times, then real fixes: interpolation cuts the corners that those show."""

_EMPHASIS = np.array([1, 1, 1, 1, 1, 1, 1, 0.7, 0.5, 0.5, 0.5, 0.5, *[1.5] * REAL_FIXES])
_RADIUS_WEIGHT = 0.5


def targets_of(examples: PathExamples, step_s: int, unit_m: float) -> Array:
    targets = np.empty((len(examples), *TARGET_SHAPE), np.float16)
    offsets = np.concatenate([examples.futures, examples.real_fixes[:, :, :2]], axis=1)
    targets[:, :2] = (offsets / unit_m).clip(-1e4, 1e4).transpose(0, 2, 1)
    targets[:, 2, :PATH_POINTS] = np.arange(1, PATH_POINTS + 1)
    phase = (examples.windows.time_ms % (step_s * 1000) / (step_s * 1000))[:, None]
    steps = examples.real_fixes[:, :, 2] / step_s
    targets[:, 2, PATH_POINTS:] = np.where(steps + phase < 1, steps / (1 - phase), steps + phase)
    return targets


def path_loss(some_targets: Array, unit_m: float) -> Callable[[Tensor, Tensor], Tensor]:
    """Each lead counts by its error relative to how far vehicles get by then."""
    distances = np.hypot(*some_targets[:, :2].astype(np.float32).transpose(1, 0, 2))
    known = np.maximum(np.isfinite(distances).sum(axis=0), 1)
    usual = np.maximum(np.nansum(distances, axis=0) / known, 0.05)
    weights = (_EMPHASIS / usual).astype(np.float32)
    points = np.arange(1, PATH_POINTS + 1, dtype=np.float32)

    def loss(targets: Tensor, paths: Tensor) -> Tensor:
        is_known = ops.cast(~ops.isnan(targets[:, 0]), "float32")
        targets = ops.nan_to_num(ops.cast(targets, "float32"))
        along = targets[:, 2, PATH_POINTS:]
        shares = ops.relu(1 - ops.abs(along[:, :, None] - points))
        at_fixes = ops.sum(paths[:, :, None, :] * shares[:, None], axis=3)
        predicted = ops.concatenate([paths, at_fixes], axis=2) / unit_m

        error = ops.sqrt(ops.sum(ops.square(predicted[:, :2] - targets[:, :2]), axis=1) + 1e-5)
        # The pinball loss, which is least at the radius that holds COVERAGE of the errors.
        beyond = ops.stop_gradient(error) - predicted[:, 2]
        pinball = ops.maximum(COVERAGE * beyond, (COVERAGE - 1) * beyond)
        return ops.mean(is_known * weights * (error + _RADIUS_WEIGHT * pinball), axis=1)

    return loss
