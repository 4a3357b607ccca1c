"""Web fetch for agents: the passages you asked for, word for word, within a token budget."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from websum.version import VERSION as __version__

if TYPE_CHECKING:
    from websum.client import Websum
    from websum.core.document import Passage
    from websum.core.errors import WebsumError
    from websum.core.render import envelope, render_text
    from websum.core.result import Result, Source
    from websum.settings import Settings

# Loaded on first use, since each conversion worker imports this package too.
_HOMES = {
    "Passage": "core.document",
    "Result": "core.result",
    "Settings": "settings",
    "Source": "core.result",
    "Websum": "client",
    "WebsumError": "core.errors",
    "envelope": "core.render",
    "render_text": "core.render",
}
__all__ = ["Passage", "Result", "Settings", "Source", "Websum", "WebsumError", "__version__", "envelope", "render_text"]

if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'websum' has no attribute {name!r}")
        return getattr(importlib.import_module(f"websum.{_HOMES[name]}"), name)
