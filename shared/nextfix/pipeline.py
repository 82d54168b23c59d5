"""The services' stages in a row, with no broker."""

from nextfix.blocks import Block, Pings
from nextfix.models.model import Model
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.stages.route import route


class Pipeline:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._resampler = Resampler(model.settings, max_vehicles=None)

    def process(self, pings: Pings) -> Block:
        routed = route(self._model.router, [self._resampler.process(pings)])
        return predict(self._model, routed)[0]
