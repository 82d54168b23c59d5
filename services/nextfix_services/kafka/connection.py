"""Where the cluster is, and how to prove who we are."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nextfix.errors import NextfixError

CLIENT_ID = "nextfix"
DEFAULT_BOOTSTRAP = "127.0.0.1:9092"
SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


@dataclass(frozen=True)
class Connection:
    """Secrets are left out of `repr`, so that they cannot reach a log."""

    bootstrap: str = DEFAULT_BOOTSTRAP
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for server in self.servers:
            host, _, port = server.rpartition(":")
            if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 65536):
                raise NextfixError("--bootstrap takes HOST:PORT, or several with commas between")
        if self.tls_key and not self.tls_cert:
            raise NextfixError("--tls-key needs --tls-cert")
        sasl = (self.sasl_mechanism, self.sasl_username, self.sasl_password)
        if any(sasl) and not all(sasl):
            raise NextfixError(
                "SASL needs --sasl-mechanism, --sasl-username, and a password "
                "in NEXTFIX_SASL_PASSWORD or --sasl-password-file"
            )

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.bootstrap.split(",")]

    def ssl_context(self) -> ssl.SSLContext | None:
        """Naming any TLS file turns TLS on. The broker's certificate and name are verified."""
        if not (self.tls or self.tls_ca or self.tls_cert):
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
        except OSError as error:
            raise NextfixError(f"cannot load --tls-ca {self.tls_ca}: {error}") from error
        try:
            if self.tls_cert:
                # With no password at all, OpenSSL would stop to ask for one.
                context.load_cert_chain(self.tls_cert, self.tls_key, self.tls_key_password or "")
        except OSError as error:
            raise NextfixError(
                f"cannot load --tls-cert {self.tls_cert} with its key and password: {error}"
            ) from error
        return context

    def client_options(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client."""
        context = self.ssl_context()
        transport = "SSL" if context else "PLAINTEXT"
        options = {"bootstrap_servers": self.servers, "ssl_context": context}
        if not self.sasl_mechanism:
            return {**options, "security_protocol": transport}
        return {
            **options,
            "security_protocol": f"SASL_{transport}",
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
        }
