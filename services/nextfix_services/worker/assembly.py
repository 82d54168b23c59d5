"""Builds the services that a plan names. Slow: it loads the model and compiles the stages."""

from nextfix.learning.store import is_store
from nextfix.models.folder import Manifest, load_model, load_router, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.records import position_records
from nextfix.settings import DEAD_RECKONING
from nextfix.sources.feeds import Decoder
from nextfix.sources.simulator import simulate
from nextfix.stages.score import Scorer
from nextfix_services.archiver import EXPIRE_EVERY_S, Archiver
from nextfix_services.chain import BlockService, Chain, Stage
from nextfix_services.ingest import DirectFeed, Feed, Ingest
from nextfix_services.kafka.framing import ANONYMOUS, batches
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.service import Service
from nextfix_services.predictor import PredictorStage
from nextfix_services.rekey import Rekey, RekeyedFeed
from nextfix_services.router import RouterStage
from nextfix_services.scorer import ScorerStage
from nextfix_services.worker.chores import Chore
from nextfix_services.worker.follower import LOOK_EVERY_S, Follower
from nextfix_services.worker.plan import STAGES, Plan, Section


def build(plan: Plan, manifest: Manifest) -> tuple[list[Service], list[Chore]]:
    """A service for each of the plan's sections, and what has to be done beside them."""
    names = [name for name in STAGES[1:] if name in plan.services]
    stages = {name: _stage(plan, manifest, name) for name in names}
    services = [_service(plan, manifest, section, stages) for section in plan.sections()]
    chores = [
        Chore("deleting old fixes", service.expire, EXPIRE_EVERY_S)
        for service in services
        if isinstance(service, Archiver)
    ]
    if is_store(plan.model) and stages.keys() & {"router", "predictor"}:
        follower = Follower(plan, manifest.settings, list(stages.values()))
        follower.start()
        chores.append(Chore("following the store", follower.follow, LOOK_EVERY_S))
    return services, chores


def _service(plan: Plan, manifest: Manifest, section: Section, stages: dict[str, Stage]) -> Service:
    first = section.stages[0]
    if first == "rekey":
        return Rekey(plan.topics, Decoder(plan.feed_options))
    if first == "archiver":
        return Archiver(plan.topics, plan.archive or "", plan.archive_every_s, plan.retention_days)
    chain = Chain([stages[name] for name in section.stages if name != "ingest"], section.sink)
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
    next(batches(Outgoing.keyed(block.windows.vehicle, position_records(block)), 0, ANONYMOUS, 0))


def _stage(plan: Plan, manifest: Manifest, name: str) -> Stage:
    if name == "router":
        return RouterStage(load_router(manifest))
    if name == "scorer":
        return ScorerStage(plan.topics)
    if is_store(plan.model):
        return PredictorStage(plan.topics, load_model(manifest), plan.encoding)
    model = load_model(manifest, plan.device, not plan.no_destinations)
    predictor = PredictorStage(plan.topics, model, plan.encoding)
    predictor.serve(model, manifest)
    return predictor
