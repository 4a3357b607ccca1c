"""The tools, one module each. A module is imported only when its tool is used."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

from websum.core.errors import SettingsError

if TYPE_CHECKING:
    from websum.tools.base import Tool

WEB_TOOLS = {
    "fetch_url": "websum.tools.fetch",
    "search": "websum.tools.research.search",
    "research": "websum.tools.research.research",
    "answer": "websum.tools.research.answer",
    "find_similar": "websum.tools.research.find_similar",
    "verify": "websum.tools.verify",
    "crawl": "websum.tools.site.crawl",
    "map_site": "websum.tools.site.map",
    "extract": "websum.tools.extract",
    "status": "websum.tools.status",
}
MARKET_TOOLS = {
    f"market_{name}": f"websum.tools.markets.{name}" for name in ("news", "filings", "calendar", "sentiment", "pulse")
}
_MODULES = WEB_TOOLS | MARKET_TOOLS
_GROUPS = {"all": tuple(WEB_TOOLS), "markets": tuple(MARKET_TOOLS), "fetch": ("fetch_url",)}


def load_tool(name: str) -> Tool[Any]:
    return cast("Tool[Any]", importlib.import_module(_MODULES[name]).TOOL)


def enabled_tools(names: Iterable[str]) -> tuple[str, ...]:
    """Expand the `tools` setting into tool names."""
    wanted = {tool for name in names for tool in _GROUPS.get(name, (name.replace("-", "_"),))}
    for unknown in sorted(wanted - _MODULES.keys()):
        close = difflib.get_close_matches(unknown, [*_MODULES, *_GROUPS], 1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(_MODULES)}, all, markets."
        raise SettingsError("bad_setting", f"WEBSUM_TOOLS (--tools): there is no tool {unknown!r}.", hint)
    return tuple(name for name in _MODULES if name in wanted)
