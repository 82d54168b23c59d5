"""The model folder: `manifest.json`, and one `.npz` of arrays for each part. Never a pickle."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nextfix.errors import NextfixError
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.models.model import Model
from nextfix.settings import DEAD_RECKONING, DEFAULT_STEP_S, DEFAULT_STOP_S, KINDS, TrackSettings
from nextfix.stages.route import Router
from nextfix.table import Arrays

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    kind: str
    settings: TrackSettings
    checksums: dict[str, str] = {}
    """The SHA-256 of each part's file."""
    trained_on: dict[str, Any] = {}
    held_out: dict[str, Any] = {}
    """Errors on the last of the data, which the weights were not fitted to."""
    folder: str = ""
    """Where this was read from; not stored."""


class _Versioned(msgspec.Struct):
    format_version: int


def read_manifest(
    model: str | Path, step_s: int | None = None, stop_s: int = DEFAULT_STOP_S
) -> Manifest:
    """What a model is, without loading it. A trained model brings its own settings."""
    if model == DEAD_RECKONING:
        settings = TrackSettings(DEFAULT_STEP_S if step_s is None else step_s, stop_s)
        return Manifest(name=DEAD_RECKONING, kind=DEAD_RECKONING, settings=settings)
    try:
        text = (Path(model) / MANIFEST).read_bytes()
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version != FORMAT_VERSION:
            raise NextfixError(f"{model} has format {version}; this nextfix reads {FORMAT_VERSION}")
        manifest = msgspec.json.decode(text, type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise NextfixError(
            f"{model} is neither {DEAD_RECKONING} nor a model folder: {error}"
        ) from error
    if manifest.kind not in KINDS:
        raise NextfixError(f"{model} is a model of an unknown kind, {manifest.kind!r}")
    if step_s not in (None, manifest.settings.step_s):
        raise NextfixError(f"{model} has a step of {manifest.settings.step_s} s, not {step_s} s")
    return msgspec.structs.replace(manifest, folder=str(model))


def read_part(manifest: Manifest, part: str) -> Arrays:
    path = Path(manifest.folder) / f"{part}.npz"
    if not path.is_file() or _checksum(path) != manifest.checksums.get(part):
        raise NextfixError(f"{path} is missing or damaged: it does not match its manifest")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def load_router(manifest: Manifest) -> Router:
    if manifest.kind == DEAD_RECKONING:
        return Router(manifest.name, np.empty((0, 1, 3), np.float32))
    return Router(manifest.name, read_part(manifest, "router")["representatives"])


def load_model(manifest: Manifest, device: str = "auto", destinations: bool = True) -> Model:
    """Only here is TensorFlow imported, and only for a trained model."""
    router = load_router(manifest)
    if manifest.kind == DEAD_RECKONING:
        if device == "gpu":
            raise NextfixError(f"{DEAD_RECKONING} does not run on a GPU; leave out --device gpu")
        positions = DeadReckoning(manifest.settings.step_s)
        return Model(manifest.name, manifest.settings, router, positions)

    wanted = [part for part in manifest.checksums if destinations or part != "destinations"]
    parts = {part: read_part(manifest, part) for part in wanted}
    from nextfix.models.trained import serve

    return serve(manifest.kind, manifest.settings, router, parts, device)


def check_destination(folder: Path) -> None:
    """Refuse to overwrite anything but a model."""
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free and not (folder / MANIFEST).is_file():
        raise NextfixError(f"{folder} exists and is not a model folder")


def write_model(folder: Path, manifest: Manifest, parts: dict[str, Arrays]) -> Manifest:
    """Write beside `folder`, then move in with the manifest last. The name gets a digest."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder.parent) as staging:
        files = {part: Path(staging) / f"{part}.npz" for part in parts}
        for part, arrays in parts.items():
            np.savez(files[part], allow_pickle=False, **arrays)
        checksums = {part: _checksum(path) for part, path in files.items()}
        digest = hashlib.sha256("".join(checksums.values()).encode()).hexdigest()
        manifest = msgspec.structs.replace(
            manifest, name=f"{manifest.kind}-{digest[:8]}", checksums=checksums
        )
        stored = {k: v for k, v in msgspec.to_builtins(manifest).items() if k != "folder"}
        (Path(staging) / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(stored)))
        for path in [*files.values(), Path(staging) / MANIFEST]:
            shutil.move(path, folder / path.name)
    return msgspec.structs.replace(manifest, folder=str(folder))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
