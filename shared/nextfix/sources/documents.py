"""Picks fields out of JSON or msgpack documents by their dotted paths.

msgspec decodes each document into a struct built from the paths, and skips everything else in
it. Only a document that does not fit the struct is parsed again, leniently and on its own.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgpack
import msgspec
import numpy as np

from nextfix.errors import NextfixError
from nextfix.reasons import Reason
from nextfix.sources.limits import MAX_RECORD_BYTES, MIN_PING_BYTES
from nextfix.sources.values import NOT_TEXT
from nextfix.table import Array

_Scalar = str | int | float | bool | None
_Tree = dict[str, "_Tree"]
PARSE_ERRORS = (ValueError, TypeError, RecursionError, msgspec.MsgspecError)
_MAX_INDEX = 100


@dataclass(frozen=True)
class Documents:
    """One row for each ping, and one for each value that could not be parsed."""

    items: list[Any]
    fault: Array
    origin: Array  # the index of the value that the row came from


class DocumentReader:
    def __init__(
        self, paths: Iterable[str], collection: str | None = None, *, is_msgpack: bool = False
    ) -> None:
        self._tree = _tree_of(paths)
        self._collection = collection
        self._is_msgpack = is_msgpack
        self._struct = _struct_of(self._tree, collection, is_root=True)
        self._blank = self._struct()
        codec: Any = msgspec.msgpack if is_msgpack else msgspec.json
        self._decode = codec.Decoder(self._struct | list[msgspec.Raw]).decode

    def read(self, values: Sequence[Any], max_bytes: int = MAX_RECORD_BYTES) -> Documents:
        """`values` are bytes, text or None. One may be a list or a collection of pings."""
        if max(map(len, filter(None, values)), default=0) > max_bytes:
            values = [Reason.TOO_LARGE if v and len(v) > max_bytes else v for v in values]
        items = self._parse(values)
        origin = np.arange(len(items))
        if self._collection:
            items = self._opened(items)
        odd = self._odd_rows(items)
        if lists := [row for row in odd if isinstance(items[row], list)]:
            items, origin = self._spread(items, lists, values)
            odd = self._odd_rows(items)
        fault = np.zeros(len(items), np.uint8)
        for row in odd:
            fault[row] = items[row] if isinstance(items[row], Reason) else Reason.MALFORMED
            items[row] = self._blank
        return Documents(items, fault, origin)

    def column(self, items: list[Any], path: str) -> list[Any]:
        names: list[str] = []
        tree = self._tree
        for key in path.split("."):
            names.append(f"at{key if _is_array(tree) and names else list(tree).index(key)}")
            tree = tree[key]
        return list(map(attrgetter(".".join(names)), items))

    def _parse(self, values: Sequence[Any]) -> list[Any]:
        items: list[Any] = []
        decoded = map(self._decode, values)
        while len(items) < len(values):
            try:
                items.extend(decoded)  # keeps what it had added when a value raises
            except RecursionError:
                items.append(Reason.TOO_LARGE)
            except PARSE_ERRORS:
                items.append(self._rescue(values[len(items)]))
        return items

    def _rescue(self, value: Any) -> Any:
        if isinstance(value, Reason):
            return value
        if not value:
            return Reason.EMPTY
        try:
            document = parse_leniently(value, self._is_msgpack)
            if isinstance(document, dict) and isinstance(document.get(self._collection), list):
                document = document[self._collection]
            if not isinstance(document, list):
                return self._convert(document)
            if len(document) * MIN_PING_BYTES > len(value):
                return Reason.MALFORMED
            return [self._convert(member) for member in document]
        except (RecursionError, msgpack.StackError):
            return Reason.TOO_LARGE
        except PARSE_ERRORS:
            return Reason.MALFORMED

    def _convert(self, document: Any) -> Any:
        if not isinstance(document, dict):
            return Reason.EMPTY if document is None else Reason.MALFORMED
        return _fill(self._blank, self._tree, document)

    def _odd_rows(self, items: list[Any]) -> list[int]:
        if set(map(type, items)) == {self._struct}:
            return []
        return [row for row, item in enumerate(items) if type(item) is not self._struct]

    def _opened(self, items: list[Any]) -> list[Any]:
        """Each collection becomes the list of its members."""
        return [item if getattr(item, "members", None) is None else item.members for item in items]

    def _spread(
        self, items: list[Any], lists: list[int], values: Sequence[Any]
    ) -> tuple[list[Any], Array]:
        """Put each list's members in its place."""
        spread: list[Any] = []
        counts, done = np.ones(len(items), np.int64), 0
        for row in lists:
            members = items[row] or [Reason.EMPTY]
            if len(items[row]) * MIN_PING_BYTES > len(values[row]):
                members = [Reason.MALFORMED]
            elif isinstance(members[0], msgspec.Raw):
                members = self._parse(members)
            spread += items[done:row] + members
            counts[row], done = len(members), row + 1
        return spread + items[done:], np.repeat(np.arange(len(items)), counts)


def parse_leniently(value: Any, is_msgpack: bool) -> Any:
    """Unlike msgspec, these accept NaN, a byte-order mark and msgpack's timestamps."""
    if is_msgpack:
        # msgpack allocates whatever length a list claims, so first see that it is all there.
        msgspec.msgpack.decode(value, type=msgspec.Raw)
        return msgpack.unpackb(value, timestamp=1, strict_map_key=False)
    return json.loads(value if isinstance(value, str) else str(value, "utf-8-sig"))


def _tree_of(paths: Iterable[str]) -> _Tree:
    root: _Tree = {}
    paths = list(paths)
    for path in paths:
        if inner := next((other for other in paths if other.startswith(path + ".")), None):
            raise NextfixError(f"{path} cannot be a field, for the field {inner} is inside it")
        tree = root
        for key in path.split("."):
            tree = tree.setdefault(key, {})
    return root


def _is_array(tree: _Tree) -> bool:
    return all(key in map(str, range(_MAX_INDEX)) for key in tree)


def _struct_of(tree: _Tree, collection: str | None = None, *, is_root: bool = False) -> Any:
    """Its attributes are at0, at1 and so on, for a key need not be a Python name."""
    is_array = _is_array(tree) and not is_root
    keys = [str(index) for index in range(max(map(int, tree)) + 1)] if is_array else list(tree)
    fields: list[Any] = []
    for index, key in enumerate(keys):
        inner = _struct_of(tree[key]) if tree.get(key) else None
        fields.append((f"at{index}", inner or _Scalar, inner and inner()))
    names = {f"at{index}": key for index, key in enumerate(keys)}
    if collection:
        fields.append(("members", list[msgspec.Raw] | None, None))
        names["members"] = collection
    try:
        return msgspec.defstruct(
            "Ping", fields, rename=names, array_like=is_array, frozen=True, gc=False
        )
    except ValueError as error:
        raise NextfixError(f"cannot use those field names: {error}") from error


def _fill(blank: Any, tree: _Tree, document: Any) -> Any:
    """The struct for a document of any shape."""
    if isinstance(document, list):
        document = {str(index): value for index, value in enumerate(document[:_MAX_INDEX])}
    if not isinstance(document, dict):
        return blank
    found = {}
    for name, key in zip(blank.__struct_fields__, blank.__struct_encode_fields__, strict=True):
        if (value := document.get(key)) is None or key not in tree:
            continue
        if tree[key]:
            value = _fill(getattr(blank, name), tree[key], value)
        elif isinstance(value, str):
            value.encode()  # raises for half a surrogate pair
        elif not isinstance(value, int | float):
            value = NOT_TEXT
        found[name] = value
    return type(blank)(**found)
