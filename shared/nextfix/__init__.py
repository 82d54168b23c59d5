"""Predicts where vehicles will be. This library knows nothing of Kafka."""

from typing import TYPE_CHECKING

__all__ = [
    "Evaluation",
    "Model",
    "NextfixError",
    "Predictions",
    "evaluate",
    "load",
    "predict",
    "train",
]

if TYPE_CHECKING:
    from nextfix.api import Evaluation, Predictions, evaluate, load, predict, train
    from nextfix.errors import NextfixError
    from nextfix.models.model import Model
else:
    # Every command imports this package, so NumPy and polars wait until a name is used.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from nextfix import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
