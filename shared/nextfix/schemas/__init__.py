"""JSON Schemas of the records on the public topics."""

import json
from importlib.resources import files
from typing import Any, Literal


def schema(record: Literal["ping", "position", "destination", "rejected"]) -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads((files(__name__) / f"{record}.schema.json").read_bytes())
    return loaded
