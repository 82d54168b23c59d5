"""Kafka's jars, fetched once into the user's cache.

jars.sha256 pins them by path in a Maven repository. It lists the run-time dependencies of
org.apache.kafka:kafka_2.13, as jgo or Maven resolves them, and slf4j-simple for the log.

Stay on 4.2 until KAFKA-20734 is fixed: 4.3 and 4.4 drop a transaction's markers for a partition
that has no leader, as after a restart, and predictions are then published twice.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from nextfix.errors import NextfixError
from nextfix.progress import progress

REPOSITORY_VARIABLE = "NEXTFIX_MAVEN_REPOSITORY"
INSTEAD = "To use a Kafka that you already have, give its address with --bootstrap."


def class_path(repository: str | None = None) -> list[Path]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nextfix" / "jars"
    lines = (files(__package__) / "jars.sha256").read_text().splitlines()
    checksums = {path: checksum for checksum, path in map(str.split, lines)}
    jars = {path: cache / Path(path).name for path in checksums}
    missing = [path for path, jar in jars.items() if not jar.exists()]
    if missing:
        bar = progress("Downloading Apache Kafka", len(missing))
        with bar as advance, ThreadPoolExecutor(8) as pool:
            for _ in pool.map(lambda p: _download(repository, p, checksums[p], jars[p]), missing):
                advance(1)
    return list(jars.values())


def _download(repository: str | None, path: str, checksum: str, jar: Path) -> None:
    """A jar gets its name only when it is whole and right, so the cache can be trusted."""
    from jgo.constants import MAVEN_CENTRAL_URL
    from jgo.util import http

    root = repository or os.environ.get(REPOSITORY_VARIABLE) or MAVEN_CENTRAL_URL
    try:
        response = http.get(f"{root.rstrip('/')}/{path}", timeout=30)
    except OSError as error:
        # Only the kind of error: its text holds the address, which may hold a password.
        raise _unavailable(jar, type(error).__name__) from None
    if not response.ok:
        raise _unavailable(jar, f"HTTP {response.status_code}")
    if hashlib.sha256(response.content).hexdigest() != checksum:
        raise _unavailable(jar, "its checksum is wrong")
    try:
        jar.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=jar.parent) as folder:
            partial = Path(folder, jar.name)
            partial.write_bytes(response.content)
            partial.replace(jar)
    except OSError as error:
        raise NextfixError(f"cannot keep Kafka in {jar.parent}: {error}. {INSTEAD}") from error


def _unavailable(jar: Path, cause: str) -> NextfixError:
    return NextfixError(
        f"cannot download Kafka's {jar.name} from the Maven repository: {cause}. "
        f"{REPOSITORY_VARIABLE} names another repository. {INSTEAD}"
    )
