"""The options of every command that talks to Kafka."""

import functools
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from nextfix_services.cli.options import option
from nextfix_services.kafka.connection import DEFAULT_BOOTSTRAP, SASL_MECHANISMS, Connection
from nextfix_services.kafka.topics import (
    DEFAULT_INPUT,
    DEFAULT_PARTITIONS,
    DEFAULT_PREFIX,
    EARLIEST,
    LATEST,
    Topics,
)

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

# No option takes a password itself: any user of the machine can read a command line.
_OPTIONS = (
    option("--bootstrap", default=DEFAULT_BOOTSTRAP, help="Brokers, as HOST:PORT,HOST:PORT."),
    option("--input-topic", default=DEFAULT_INPUT, help="The topic of pings."),
    option(
        "--topic-prefix",
        default=DEFAULT_PREFIX,
        help="Starts the name of every other topic, and of groups and transactional ids.",
    ),
    option("--tls", is_flag=True, help="Connect with TLS. Any other TLS option implies it."),
    option("--tls-ca", type=FILE, help="PEM certificates to trust, in place of the system's."),
    option("--tls-cert", type=FILE, help="PEM client certificate, for mutual TLS."),
    option("--tls-key", type=FILE, help="Its PEM key, unless the certificate's file holds it."),
    option(
        "--tls-key-password-file",
        type=FILE,
        help="Holds the key's password. Or set NEXTFIX_TLS_KEY_PASSWORD.",
    ),
    option("--sasl-mechanism", type=click.Choice(SASL_MECHANISMS), help="Log in with SASL."),
    option("--sasl-username", help="The SASL user."),
    option(
        "--sasl-password-file",
        type=FILE,
        help="Holds the SASL password. Or set NEXTFIX_SASL_PASSWORD.",
    ),
)
partitions = option(
    "--partitions",
    type=click.IntRange(1, 10_000),
    default=DEFAULT_PARTITIONS,
    help="Of the input topic, if it has to be created. The other topics follow it.",
)


class Start(click.ParamType):
    """A place in a topic, as epoch milliseconds or one of Kafka's stand-ins."""

    name = "earliest|latest|TIME"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if value in ("earliest", "latest"):
            return EARLIEST if value == "earliest" else LATEST
        try:
            time = datetime.fromisoformat(value)
        except ValueError:
            self.fail(f"{value!r} is not earliest, latest or a time like 2026-03-01T08:00Z")
        return max(0, int(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000))


def read_secret(file: Path | None, otherwise: str | None) -> str | None:
    return file.read_text(encoding="utf-8").rstrip("\r\n") if file else otherwise


def kafka_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass the command `connection: Connection` and `topics: Topics`."""

    @functools.wraps(command)
    def with_kafka(**given: Any) -> Any:
        plain = ("bootstrap", "tls", "tls_ca", "tls_cert", "tls_key")
        settings = {name: given.pop(name) for name in (*plain, "sasl_mechanism", "sasl_username")}
        for name in ("tls_key_password", "sasl_password"):
            settings[name] = read_secret(
                given.pop(f"{name}_file"), os.environ.get(f"NEXTFIX_{name.upper()}")
            )
        topics = Topics(given.pop("input_topic"), given.pop("topic_prefix"))
        return command(connection=Connection(**settings), topics=topics, **given)

    for add_option in reversed(_OPTIONS):
        with_kafka = add_option(with_kafka)
    return with_kafka
