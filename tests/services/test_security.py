"""A real broker with TLS, mutual TLS, SASL and ACLs."""

import re
import shlex
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace
from uuid import uuid4

import pytest
from click.testing import CliRunner
from confluent_kafka import admin

from benchmarks.faults.deployment import FUSED, Deployment
from benchmarks.faults.process import wait_until
from nextfix.errors import NextfixError
from nextfix.sources.feeds import ping_records
from nextfix_services.broker import Broker, free_port
from nextfix_services.cli import main
from nextfix_services.kafka.connection import Connection
from tests.services.certificates import KEY_PASSWORD, make_certificates
from tests.services.rig import Rig

PASSWORD = "sasl-s3cret"
PROTOCOLS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"}
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """`root`, `CN=client` and anonymous users may do anything, and `app` what ACLs allow."""
    folder = tmp_path_factory.mktemp("secured")
    make_certificates(folder)
    broker = Broker(folder)
    addresses = {name: f"127.0.0.1:{free_port()}" for name in PROTOCOLS}
    protocols = PROTOCOLS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
    broker.settings["listeners"] += "".join(f",{n}://{a}" for n, a in addresses.items())
    broker.settings |= {
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:root;User:CN=client",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker-store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.sasl.sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
    }
    users = f'user_root="{PASSWORD}" user_app="{PASSWORD}"'
    plain = f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    for listener in ("sasl.plain", "clear.plain", "sasl.scram-sha-256", "sasl.scram-sha-512"):
        broker.settings[f"listener.name.{listener}.sasl.jaas.config"] = (
            scram if "scram" in listener else plain
        )
    logins = [f"--add-scram={m}=[name=root,password={PASSWORD}]" for m in MECHANISMS[1:]]
    try:
        broker.start(logins)
        yield SimpleNamespace(folder=folder, open=broker.bootstrap, **addresses)
    finally:
        broker.stop()


@pytest.fixture
def rig(secured, topics):
    """Its own clients use the open port."""
    with closing(Rig(Connection(secured.open), topics)) as rig:
        yield rig


def way_in(secured, way):
    """The environment that configures one way to connect."""
    trust = {"TLS_CA": secured.folder / "ca.pem"}
    login = {"SASL_MECHANISM": way, "SASL_USERNAME": "root", "SASL_PASSWORD": PASSWORD}
    identity = {
        "TLS_CERT": secured.folder / "client.pem",
        "TLS_KEY": secured.folder / "client.key",
        "TLS_KEY_PASSWORD": KEY_PASSWORD,
    }
    return {
        "TLS": {"BOOTSTRAP": secured.TLS} | trust,
        "MUTUAL": {"BOOTSTRAP": secured.MUTUAL} | trust | identity,
        "CLEAR": {"BOOTSTRAP": secured.CLEAR} | login | {"SASL_MECHANISM": "PLAIN"},
    }.get(way, {"BOOTSTRAP": secured.SASL} | trust | login)


def connection_of(settings):
    return Connection(**{name.lower(): value for name, value in settings.items()})


def nextfix(topics, settings, *arguments):
    settings = settings | {"INPUT_TOPIC": topics.pings, "TOPIC_PREFIX": topics.prefix}
    variables = {f"NEXTFIX_{name}": value and str(value) for name, value in settings.items()}
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables)


@pytest.mark.parametrize("way", ["TLS", "MUTUAL", "CLEAR", *MECHANISMS])
def test_replay_run_and_tail_connect(secured, rig, pings, tmp_path, way):
    settings = way_in(secured, way)
    (file := tmp_path / "pings.jsonl").write_bytes(b"\n".join(ping_records(pings[:50])))
    sent = nextfix(rig.topics, settings, "replay", file, "--speed", 0, "--partitions", 1)
    assert "sent 50 pings" in sent.output
    rig.start(connection=connection_of(settings)).ready()
    tailed = nextfix(rig.topics, settings, "tail", "--from", "earliest", "--limit", 50)
    assert tailed.stdout.count('"path"') == 50


@pytest.mark.parametrize(
    ("way", "change", "cause"),
    [
        ("PLAIN", {"SASL_PASSWORD": "wrong-s3cret"}, "refused the user root or its password"),
        ("SCRAM-SHA-512", {"SASL_PASSWORD": "wrong-s3cret"}, "refused the user root"),
        ("SCRAM-SHA-256", {"SASL_USERNAME": "nobody"}, "refused the user nobody"),
        ("CLEAR", {"SASL_MECHANISM": "SCRAM-SHA-256"}, "does not take SASL SCRAM-SHA-256"),
        ("PLAIN", {"SASL_PASSWORD": None}, "NEXTFIX_SASL_PASSWORD"),
        ("PLAIN", dict.fromkeys(["SASL_MECHANISM", "SASL_USERNAME", "SASL_PASSWORD"]), "login"),
        ("TLS", {"TLS_CA": None}, "TLS"),
        ("TLS", {"TLS_CA": None, "TLS": "1"}, "certificate that cannot be trusted"),
        ("TLS", {"BOOTSTRAP": "localhost:{port}"}, "not valid for 'localhost'"),
        ("MUTUAL", {"TLS_CERT": None, "TLS_KEY": None}, "refused the TLS handshake"),
        (
            "MUTUAL",
            {"TLS_CERT": "{folder}/stranger.pem", "TLS_KEY": "{folder}/stranger.key"},
            "refused the TLS handshake",
        ),
        ("MUTUAL", {"TLS_KEY_PASSWORD": "wrong-s3cret"}, "cannot load --tls-cert"),
    ],
)
def test_wrong_credentials_give_one_clear_line(secured, topics, way, change, cause):
    settings = way_in(secured, way)
    known = {"port": settings["BOOTSTRAP"].split(":")[1], "folder": secured.folder}
    settings |= {name: value and value.format(**known) for name, value in change.items()}
    result = nextfix(topics, settings, "tail")
    (line,) = result.output.splitlines()
    assert result.exit_code == 1 and re.search(cause, line) and "s3cret" not in line


def test_a_service_does_not_wait_on_a_wrong_password(secured, rig):
    connection = connection_of(way_in(secured, "PLAIN") | {"SASL_PASSWORD": "wrong-s3cret"})
    assert "s3cret" not in repr(replace(rig.plan, connection=connection, token="s3cret"))
    with pytest.raises(NextfixError, match="refused the user root"):
        rig.start(connection=connection).ready()


def administer(rig, script):
    """Do what the commands in the script say."""
    for words in filter(None, (shlex.split(line, comments=True) for line in script)):
        pairs = list(pairwise(words))
        named = dict(pairs)
        if words[0] == "kafka-topics.sh":
            config = dict(value.split("=") for flag, value in pairs if flag == "--config")
            rig.create(named["--topic"], int(named["--partitions"]), **config)
            continue
        flag = next(f for f in ("--topic", "--group", "--transactional-id") if f in named)
        resource = flag[2:].replace("-", "_").upper(), named[flag], named["--resource-pattern-type"]
        operations = [v.replace("Configs", "_configs") for f, v in pairs if f == "--operation"]
        principal = named["--allow-principal"]
        acls = [admin.AclBinding(*resource, principal, "*", each, "ALLOW") for each in operations]
        for created in rig.admin.create_acls(acls).values():
            created.result()
        # The broker applies changes in order, so once it knows this topic it knows the ACLs.
        rig.create(f"after-{uuid4()}", 1)


def test_start_up_names_each_missing_topic_and_right(secured, rig):
    settings = way_in(secured, "PLAIN") | {"SASL_USERNAME": "app"}
    script = nextfix(rig.topics, settings, "topics", "--partitions", 1).stdout.splitlines()
    *create, input_acl, topic_acl, group_acl, transactional_acl = script

    def refused(cause):
        with pytest.raises(NextfixError, match=f"{cause}.*`nextfix topics`"):
            rig.start(connection=connection_of(settings)).ready()

    refused(rf"denies access to a topic \({rig.topics.pings}\)")
    administer(rig, [input_acl, topic_acl.replace("--operation Write", "")])
    refused(f"{rig.topics.pings} is missing and cannot be created")
    administer(rig, create)
    refused("denies access to a group")
    administer(rig, [group_acl])
    refused("denies access to a transactional id")
    administer(rig, [transactional_acl])
    refused("denies access to a topic")


def test_what_topics_prints_is_enough_for_all_five_services(secured, rig, pings, tmp_path):
    settings = way_in(secured, "PLAIN") | {"SASL_USERNAME": "app"}
    administer(rig, nextfix(rig.topics, settings, "topics", "--partitions", 1).stdout.splitlines())
    (secret := tmp_path / "secret").write_text(PASSWORD + "\n")
    options = ["--tls-ca", settings["TLS_CA"], "--sasl-mechanism", "PLAIN", "--rekey"]
    options += ["--sasl-username", "app", "--sasl-password-file", secret]
    with Deployment(secured.SASL, tmp_path, FUSED, *options) as deployment:
        deployment.topics = rig.topics
        worker = deployment.start(()).ready()
        rig.produce(pings)
        wait_until(
            lambda: worker.metric("nextfix_pings_accepted") == len(pings), "the monitor", 0.2
        )
        assert rig.verdict(pings).is_exact

        # It may not add partitions, so a new one waits, and the log says for what.
        rig.admin.create_partitions([admin.NewPartitions(rig.topics.pings, 2)])
        worker.wait_for("keyed needs 2 partitions")
    assert "s3cret" not in worker.log
