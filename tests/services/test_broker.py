"""The local broker: where it comes from, and that it never outlives its parent."""

import functools
import socket
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import psutil
import pytest

from benchmarks.faults.clients import Clients
from benchmarks.faults.process import NEXTFIX, wait_until
from nextfix.errors import NextfixError
from nextfix_services.broker import free_port, jars, local_broker
from tests.services.processes import has_ended


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A Maven repository on loopback with the pinned jars, and an empty cache."""
    root = tmp_path / "repository"
    lines = (files("nextfix_services.broker") / "jars.sha256").read_text().splitlines()
    for line, jar in zip(lines, jars.class_path(), strict=True):
        (link := root / line.split()[1]).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(jar)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv(jars.REPOSITORY_VARIABLE, f"http://127.0.0.1:{server.server_port}/")
        yield root
        server.shutdown()


def test_jars_are_fetched_once_from_the_named_repository(repository, tmp_path):
    found = jars.class_path()
    assert all(jar.is_file() and jar.is_relative_to(tmp_path) for jar in found)
    repository.rename(tmp_path / "gone")
    assert jars.class_path() == found


@pytest.mark.parametrize(
    ("content", "cause"), [(b"other", "checksum is wrong"), (None, "HTTP 404")]
)
def test_a_jar_that_cannot_be_had_is_named_and_not_kept(repository, tmp_path, content, cause):
    jar = next(repository.rglob("kafka-raft-*.jar"))
    jar.unlink()
    if content:
        jar.write_bytes(content)
    with pytest.raises(NextfixError, match=f"{jar.name}.*{cause}.*--bootstrap"):
        jars.class_path()
    assert not list((tmp_path / "cache").rglob(jar.name))


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(NextfixError, match=f"port {port}.*in use"), local_broker(port):
            pass


def test_the_broker_serves_on_loopback_and_ends_when_its_command_is_killed(tmp_path):
    port = free_port()
    command = [*NEXTFIX, "broker", "--port", str(port), "--data", str(tmp_path / "dätä, folder")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline() == f"Kafka is ready at 127.0.0.1:{port}\n"
            (java,) = psutil.Process(parent.pid).children()
            listening = [c for c in java.net_connections() if c.status == psutil.CONN_LISTEN]
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
            Clients(f"127.0.0.1:{port}").produce("kept", [("key", b"value")])
        finally:
            parent.kill()
    wait_until(lambda: has_ended(java), "the broker to end")
    assert list((tmp_path / "dätä, folder" / "topics").glob("kept-*"))
