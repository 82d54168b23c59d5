"""The default model: an LSTM over the last moves, with a memory of how the fleet uses each road."""

from nextfix.models.lstm.serving import load

__all__ = ["load"]
