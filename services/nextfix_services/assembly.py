"""Builds the services that a plan names. Slow: it loads the model and compiles the stages."""

import logging

from nextfix.models.folder import Manifest, load_model, load_router, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.settings import DEAD_RECKONING
from nextfix.sources.feeds import Decoder
from nextfix.sources.simulator import simulate
from nextfix.stages.score import Scorer
from nextfix_services.chain import BlockService, Chain, Stage
from nextfix_services.ingest import DirectFeed, Feed, Ingest
from nextfix_services.kafka.service import Service
from nextfix_services.plan import Plan, Section
from nextfix_services.predictor import PredictorStage
from nextfix_services.rekey import Rekey, RekeyedFeed
from nextfix_services.router import RouterStage
from nextfix_services.scorer import ScorerStage

log = logging.getLogger(__name__)


def build_service(plan: Plan, manifest: Manifest, section: Section) -> Service:
    first = section.stages[0]
    if first == "rekey":
        return Rekey(plan.topics, Decoder(plan.feed_options))
    stages = [_stage(plan, manifest, name) for name in section.stages if name != "ingest"]
    chain = Chain(stages, section.sink)
    if first != "ingest":
        return BlockService(section.source, chain)
    feed: Feed = RekeyedFeed(plan.topics)
    if not plan.rekey:
        feed = DirectFeed(Decoder(plan.feed_options))
    return Ingest(plan.topics, feed, chain, manifest.settings, plan.max_vehicles, plan.encoding)


def warm_up() -> None:
    """Compile the stages, or load them from Numba's cache, before any partition waits on them."""
    model = load_model(read_manifest(DEAD_RECKONING))
    block = Pipeline(model).process(simulate(vehicles=1, duration_s=60))
    Scorer(block.step_s).score(block)


def _stage(plan: Plan, manifest: Manifest, name: str) -> Stage:
    if name == "router":
        return RouterStage(load_router(manifest))
    if name == "scorer":
        return ScorerStage(plan.topics)
    model = load_model(manifest, plan.device, not plan.no_destinations)
    log.info("model %s runs on the %s", model.name, model.device.upper())
    return PredictorStage(plan.topics, model, plan.encoding)
