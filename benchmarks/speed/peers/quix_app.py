"""The settings of both jobs on Quix Streams."""

from tempfile import TemporaryDirectory

from quixstreams import Application

from benchmarks.speed.peers.options import BOOTSTRAP, TOPICS
from nextfix_services.kafka.outgoing import BATCH_BYTES
from nextfix_services.kafka.reader import POLL_RECORDS

PRODUCER_SETTINGS = {"linger.ms": 100, "batch.size": BATCH_BYTES}

state_folder = TemporaryDirectory()
app = Application(
    BOOTSTRAP,
    consumer_group=TOPICS.named("quix"),
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_every=POLL_RECORDS,
    state_dir=state_folder.name,
    producer_extra_config=PRODUCER_SETTINGS,
    broker_availability_timeout=0,  # spares a check after each record
)
