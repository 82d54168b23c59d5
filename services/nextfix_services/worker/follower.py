"""Keeps a process's router and predictor on the model that a store serves."""

import logging
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from nextfix.errors import NextfixError
from nextfix.learning.store import Store, is_store, load
from nextfix.models.folder import Manifest, load_router, read_manifest
from nextfix.settings import DEAD_RECKONING, TrackSettings
from nextfix_services import metrics
from nextfix_services.chain import Stage
from nextfix_services.predictor import PredictorStage
from nextfix_services.router import RouterStage
from nextfix_services.worker.plan import Plan

log = logging.getLogger(__name__)

LOOK_EVERY_S = 2
RETRY_S = 20
"""A model that was refused may have been half copied, so it is tried again."""


def starting_manifest(plan: Plan) -> Manifest:
    """With a store, stages are built on the built-in model, and follow before they get a ping."""
    if not is_store(plan.model):
        return read_manifest(plan.model, plan.step_s, plan.stop_s)
    store = Store(plan.model)
    with store.storage.user_errors():
        settings = store.settings(plan.step_s)
    return read_manifest(DEAD_RECKONING, settings.step_s, settings.stop_s)


class Follower:
    """The two stages need not switch together: the predictor routes again what another labelled."""

    def __init__(self, plan: Plan, settings: TrackSettings, stages: list[Stage]) -> None:
        self._plan = plan
        self._settings = settings
        self._stages = stages
        self._store = Store(plan.model)
        self._serving = ""
        self._refused = "", 0.0

    def start(self) -> None:
        """Take the newest model that is sound."""
        if "predictor" in self._plan.services:
            # Not at the first promotion, where it would hold up the data path for seconds.
            import_module("nextfix.models.trained")
        with self._store.storage.user_errors():
            *later, oldest = self._store.index().line
            if not any(map(self._try, later)):
                self._switch(oldest)

    def follow(self) -> None:
        """Loads and warms up on the calling thread, which must not be the data path's."""
        name = self._store.index().line[0]
        refused, retry_at = self._refused
        if name != self._serving and (name != refused or time.monotonic() >= retry_at):
            self._try(name)
        metrics.MODEL_REFUSED.set(name != self._serving)

    def _try(self, name: str) -> bool:
        try:
            self._switch(name)
        except Exception as error:  # whatever is wrong with it, the old one keeps serving
            if name != self._refused[0]:
                log.error("model %s is refused: %s", name, error)
            self._refused = name, time.monotonic() + RETRY_S
            return False
        return True

    def _switch(self, name: str) -> None:
        plan, model = self._plan, None
        with TemporaryDirectory(prefix="nextfix-") as scratch:
            manifest = self._store.fetch(name, Path(scratch))
            if manifest.settings != self._settings:
                raise NextfixError(f"it has {manifest.settings}, and this worker {self._settings}")
            if "predictor" in plan.services:
                model = load(manifest, plan.device, not plan.no_destinations)
            router = model.router if model else load_router(manifest)
        for stage in self._stages:
            if isinstance(stage, RouterStage):
                stage.router = router
            elif isinstance(stage, PredictorStage) and model:
                stage.serve(model, manifest)
        self._serving = name
        log.info("follows %s to model %s", self._store.storage, name)
