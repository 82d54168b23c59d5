"""Small archives, and the commands in the test's own process."""

from click.testing import CliRunner

from nextfix.blocks import Pings
from nextfix.learning.archive import Archive, Entry
from nextfix.learning.parts import Kept
from nextfix.sources.simulator import START_MS
from nextfix_services.cli import main
from nextfix_services.monitor.state import State


def entries(pings, rows=100, made_ms=START_MS, step_s=10):
    return [
        Entry(offset, made_ms + offset, step_s, Kept.of(chunk))
        for offset, chunk in enumerate(pings.chunks(rows))
    ]


def archive_of(pings, location, **options):
    archive = Archive(location)
    archive.append("nextfix.0", entries(pings, 10_000, **options))
    return archive


def fixes(*blocks):
    """Sorted, with any double left in."""
    pings = Pings.concat([Pings.empty(), *blocks])
    return sorted(zip(pings.vehicle, *pings.points().T.tolist(), strict=True))


def archived(location):
    return fixes(*Archive(location).pings())


def nextfix(*arguments, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def on(rig):
    """The options that name a rig's deployment."""
    topics = ("--input-topic", rig.topics.pings, "--topic-prefix", rig.topics.prefix)
    return "--bootstrap", rig.plan.connection.bootstrap, *topics


def monitor_state(rig):
    """What a monitor knows once it has read all reports."""
    state = State()
    for message in rig.clients.read(rig.topics.reports):
        state.take(message.value())
    return state
