"""Reading a server's JSON, in which any part may be missing or have another shape than its documentation says."""

from __future__ import annotations

import json
from typing import Any


def json_or_text(text: str | bytes) -> Any:
    """Return the JSON in `text`, or else `text` itself, which may be an error page."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def dig(value: Any, *path: str | int) -> Any:
    """Return `value[a][b]…`, or None where the JSON has another shape."""
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def members(value: object, kind: type) -> list[Any]:
    """Return the members of a JSON list that are of this kind. Any other value has none."""
    return [member for member in value if isinstance(member, kind)] if isinstance(value, list) else []
