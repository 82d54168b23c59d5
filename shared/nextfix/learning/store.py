"""A store of models: `store.json` says which one serves, and `models/NAME/` holds each."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from nextfix.errors import NextfixError
from nextfix.learning.storage import is_uri, open_storage
from nextfix.models.folder import MANIFEST, Manifest, load_model, read_manifest, read_part
from nextfix.models.model import Model
from nextfix.settings import DEAD_RECKONING, DEFAULT_STOP_S, TrackSettings

FORMAT_VERSION = 1
INDEX = "store.json"
KEPT_VERSIONS = 10
_LOCK = "store"
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class Version(msgspec.Struct, frozen=True):
    name: str
    promoted: datetime
    rolled_back: bool = False


class Index(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    settings: TrackSettings
    versions: tuple[Version, ...]
    """The oldest first."""

    @property
    def line(self) -> list[str]:
        """The model that serves, and then those that one rollback after another would bring."""
        return [version.name for version in reversed(self.versions) if not version.rolled_back]

    def admit(self, manifest: Manifest) -> None:
        if manifest.settings != self.settings:
            raise NextfixError(
                f"{manifest.name} has {manifest.settings}, but the store has {self.settings}. "
                "Another step takes a new store: see docs/learning.md"
            )


def is_store(model: str) -> bool:
    return is_uri(model) or (model != DEAD_RECKONING and (Path(model) / INDEX).is_file())


class Store:
    def __init__(self, location: str | Path) -> None:
        self.storage = open_storage(location)

    def exists(self) -> bool:
        return self.storage.read(INDEX) is not None

    def index(self) -> Index:
        return self._decoded(self.storage.read(INDEX))

    def settings(self, step_s: int | None) -> TrackSettings:
        """`step_s` is what the user asked for, if anything."""
        settings = self.index().settings
        if step_s not in (None, settings.step_s):
            raise NextfixError(f"{self.storage} has a step of {settings.step_s} s, not {step_s} s")
        return settings

    def fetch(self, name: str, folder: Path) -> Manifest:
        """Copy a model into a new folder in this one, and check it."""
        index = self.index()
        if name == DEAD_RECKONING:
            return read_manifest(name, index.settings.step_s, index.settings.stop_s)
        (copy := folder / _plain(name)).mkdir(exist_ok=True)
        for file in self.storage.names(f"models/{name}"):
            (copy / Path(file).name).write_bytes(self.storage.read(file) or b"")
        try:
            manifest = checked(read_manifest(copy))
        except NextfixError as error:
            cause = str(error).replace(str(copy), f"{self.storage}/models/{name}")
            raise NextfixError(cause) from error
        if manifest.name != name:
            raise NextfixError(f"{self.storage}/models/{name} holds {manifest.name}")
        index.admit(manifest)
        return manifest

    def put_in_service(self, manifest: Manifest, replacing: str | None) -> None:
        """`replacing` is the model that serves, or None to start the store."""
        if manifest.kind != DEAD_RECKONING:
            for file in [*(f"{part}.npz" for part in manifest.checksums), MANIFEST]:
                self._put(f"models/{_plain(manifest.name)}/{_plain(file)}", manifest.folder, file)

        def promoted(index: Index) -> tuple[Version, ...]:
            index.admit(manifest)
            others = [version for version in index.versions if version.name != manifest.name]
            recent = others[1 - KEPT_VERSIONS :]
            kept = [version for version in others if version in recent or version.name == replacing]
            return (*kept, Version(manifest.name, datetime.now(UTC).replace(microsecond=0)))

        self._change(promoted, replacing, Index(settings=manifest.settings, versions=()))

    def roll_back(self, to: str, replacing: str) -> None:
        def rolled_back(index: Index) -> tuple[Version, ...]:
            undone = index.line[: index.line.index(to)]
            return tuple(
                Version(v.name, v.promoted, v.rolled_back or v.name in undone)
                for v in index.versions
            )

        self._change(rolled_back, replacing)

    def _put(self, name: str, folder: str, file: str) -> None:
        self.storage.update(name, lambda _: (Path(folder) / file).read_bytes(), _LOCK)

    def _change(
        self,
        change: Callable[[Index], tuple[Version, ...]],
        replacing: str | None,
        empty: Index | None = None,
    ) -> None:
        """Switch the index, and then delete the models that it no longer names."""
        dropped: set[str] = set()

        def changed(data: bytes | None) -> bytes:
            nonlocal dropped
            index = empty if empty and data is None else self._decoded(data)
            if next(iter(index.line), None) != replacing:
                raise NextfixError(f"{self.storage} changed to another model meanwhile: try again")
            versions = change(index)
            dropped = {v.name for v in index.versions} - {v.name for v in versions}
            index = msgspec.structs.replace(index, versions=versions)
            return msgspec.json.format(msgspec.json.encode(index))

        self.storage.update(INDEX, changed, _LOCK)
        for name in dropped:
            for file in self.storage.names(f"models/{_plain(name)}"):
                self.storage.delete(file)

    def _decoded(self, data: bytes | None) -> Index:
        if data is None:
            raise NextfixError(
                f"{self.storage} is no store of models; "
                f"`nextfix model promote {DEAD_RECKONING} --store {self.storage}` starts one"
            )
        try:
            index = msgspec.json.decode(data, type=Index)
        except msgspec.DecodeError as error:
            raise NextfixError(f"{self.storage}/{INDEX} is damaged: {error}") from error
        if index.format_version != FORMAT_VERSION or not index.line:
            raise NextfixError(f"{self.storage}/{INDEX} is damaged, or of a later nextfix")
        return index


@contextmanager
def opened(
    model: str | Path, step_s: int | None = None, stop_s: int = DEFAULT_STOP_S
) -> Iterator[Manifest]:
    """As `read_manifest`, but a store stands for the model that it serves. Load it in the block."""
    if not is_store(str(model)):
        yield read_manifest(model, step_s, stop_s)
        return
    store = Store(model)
    with TemporaryDirectory(prefix="nextfix-") as scratch:
        with store.storage.user_errors():
            store.settings(step_s)
            manifest = store.fetch(store.index().line[0], Path(scratch))
        yield manifest


def checked(manifest: Manifest) -> Manifest:
    """Raises NextfixError unless every part is whole."""
    for part in manifest.checksums:
        read_part(manifest, _plain(part))
    return manifest


def load(manifest: Manifest, device: str, destinations: bool = True) -> Model:
    """A store may hold the built-in model beside others, whatever the device."""
    return load_model(manifest, "cpu" if manifest.kind == DEAD_RECKONING else device, destinations)


def learned_until_ms(manifest: Manifest) -> int | None:
    last_fix = manifest.trained_on.get("last_fix")
    return round(datetime.fromisoformat(last_fix).timestamp() * 1000) if last_fix else None


def _plain(name: str) -> str:
    """A name in a manifest must not lead out of its folder."""
    if not _PLAIN_NAME.fullmatch(name):
        raise NextfixError(f"{name!r} cannot be the name of a model or of its part")
    return name
