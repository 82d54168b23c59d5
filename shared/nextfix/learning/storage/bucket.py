"""A folder in an object store. A file changes by a write on the condition that it is as it was.

A request that timed out may still land, however much later. Its condition then no longer holds.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from obstore import exceptions
from obstore.store import from_url

from nextfix.errors import NextfixError
from nextfix.learning.storage.place import SCRATCH, Change, Storage

if TYPE_CHECKING:
    from obstore import PutMode

SCHEMES = ("s3", "gs", "az")


class Bucket(Storage):
    def __init__(self, uri: str) -> None:
        parts = urlsplit(uri)
        # The rest of a URI may hold a password.
        super().__init__(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")
        if parts.scheme not in SCHEMES:
            starts = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise NextfixError(f"cannot use {self}: give a path, or a URI that starts {starts}")
        settings: Any = dict(parse_qsl(parts.query))
        if parts.password:
            settings["access_key_id"] = unquote(parts.username or "")
            settings["secret_access_key"] = unquote(parts.password)
        # These two are Arrow's spelling, so that one URI serves its readers too.
        scheme = settings.pop("scheme", "https")
        if server := settings.pop("endpoint_override", None):
            settings["endpoint"] = server if "://" in server else f"{scheme}://{server}"
        self._is_checked = False
        with self.user_errors(), _as_os_errors():
            self._store = from_url(
                str(self),
                config=settings,
                client_options={"allow_http": True},  # only an endpoint that says http gets it
                retry_config={"max_retries": 3, "retry_timeout": timedelta(minutes=1)},
            )

    def names(self, folder: str = "") -> list[str]:
        with _as_os_errors():
            return sorted(file["path"] for page in self._store.list(folder) for file in page)

    def read(self, name: str) -> bytes | None:
        return self._get(name)[0]

    def delete(self, name: str) -> None:
        with _as_os_errors(), suppress(FileNotFoundError):
            self._store.delete(name)

    def check_writable(self) -> None:
        """Some servers accept a condition and ignore it."""
        probe = f"{SCRATCH}/{uuid.uuid4().hex}"
        self._put(probe, b"first", "create")
        try:
            _, as_first = self._get(probe)
            self._put(probe, b"second", as_first)
            ignores = self._put(probe, b"late", as_first) or self._put(probe, b"late", "create")
        finally:
            self.delete(probe)
        if ignores:
            raise NextfixError(
                f"cannot use {self}: its server ignores the conditions of a write "
                "(If-Match, If-None-Match), so a late request could undo later ones"
            )
        self._is_checked = True

    def _try_update(self, name: str, change: Change, lock: str) -> bool:
        if not self._is_checked:
            self.check_writable()
        data, as_read = self._get(name)
        if (changed := change(data)) is None:
            return True
        # If an answer was lost, the client's retry is refused because of its own first attempt.
        return self._put(name, changed, as_read) or self.read(name) == changed

    def _get(self, name: str) -> tuple[bytes | None, "PutMode"]:
        """The content, and the condition that it has not changed since."""
        with _as_os_errors():
            try:
                found = self._store.get(name)
            except FileNotFoundError:
                return None, "create"
            # S3 compares tags, and Google's store compares versions.
            tag, version = found.meta["e_tag"], found.meta["version"]
            as_read: PutMode = {"e_tag": tag, "version": version} if version else {"e_tag": tag}
            return bytes(found.bytes()), as_read

    def _put(self, name: str, data: bytes, condition: "PutMode") -> bool:
        with _as_os_errors():
            try:
                self._store.put(name, data, mode=condition)
            except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
                return False
            return True


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (exceptions.BaseError, OSError, ValueError) as error:
        raise OSError(" ".join(str(error).partition("Debug source")[0].split())) from None
