"""`status`: how this websum is set up, and what it has spent and saved."""

from __future__ import annotations

from typing import Any

from websum.core.budget import line_cost
from websum.core.render import as_json
from websum.core.reply import Reply, build_reply
from websum.core.result import Result
from websum.runtime.deadline import in_thread
from websum.search import provider_names
from websum.settings import FREE_FORM, Settings
from websum.text import tokens
from websum.tools import MARKET_TOOLS, enabled_tools
from websum.tools.arguments import Arguments, MaxTokens
from websum.tools.base import Call, Tool
from websum.tools.markets.sources import source_table
from websum.version import VERSION

_ALWAYS_SHOWN = ("max_tokens", "tools")
_PRIVATE = ("contact_email",)


class StatusArguments(Arguments):
    max_tokens: MaxTokens = None


async def status(call: Call, arguments: StatusArguments) -> Result:
    settings, usage = call.settings, call.services.usage
    store = await in_thread(call.services.store.stats)
    left = None if settings.max_uses is None else max(settings.max_uses - usage["calls"], 0)
    facts: dict[str, Any] = {
        "version": VERSION,
        "chooser": _chooser(settings),
        "calls": {"used": usage["calls"], "left": left},
        "model_tokens_spent": usage["model_tokens"],
        "page_tokens_saved": usage["page_tokens_saved"],
        "token_counts": "exact" if await in_thread(tokens.wait_until_exact) else "estimated",
        "search_providers": list(provider_names(settings)),
        "store": store,
        "settings": _shown_settings(settings),
    }
    # The command line and Python always have the market tools, so there a market setting shows that they are used.
    uses_markets = not call.over_mcp and (settings.market_gray or settings.market_disabled)
    if uses_markets or MARKET_TOOLS.keys() & enabled_tools(settings.tools):
        facts["market_sources"] = source_table(settings)

    def write(reply: Reply) -> None:
        reply.data = dict(reply.take(facts.items(), lambda fact: line_cost(_describe(*fact))))
        reply.summary = "\n".join(_describe(*fact) for fact in reply.data.items())
        if len(reply.data) < len(facts):
            reply.cut_short("Raise max_tokens for the rest.")

    return build_reply(call.budget(arguments.max_tokens), write)


def _chooser(settings: Settings) -> str:
    """Say in words what chooses the passages."""
    ranker = "the built-in ranker"
    if settings.has_semantic_tier:
        ranker += " with the semantic tier"
    if settings.doubts_base_url:
        return f"the model at BASE_URL if that lists models, or else {ranker}"
    if settings.base_url:
        return f"the model {settings.model_name} at {settings.redact(settings.base_url)}, or else {ranker}"
    return ranker


def _shown_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that were set, without secrets."""
    shown = settings.model_dump(mode="json", include={*settings.model_fields_set, *_ALWAYS_SHOWN})
    for name, value in shown.items():
        if name in FREE_FORM:  # Only their keys are shown.
            shown[name] = list(value)
        elif name in _PRIVATE:
            shown[name] = "set"
        elif isinstance(value, str):
            shown[name] = settings.redact(value)
    return shown


def _describe(name: str, value: object) -> str:
    return f"{name.replace('_', ' ')}: {_words(value)}"


def _words(value: object) -> str:
    """Write a fact for reading: a dict as pairs, a list of dicts as a table, and another list as words."""
    if isinstance(value, dict):
        return ", ".join(f"{name}={_words(item)}" for name, item in value.items() if item not in (None, ""))
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "".join(f"\n  {' | '.join(map(str, row))}" for row in [value[0], *(row.values() for row in value)])
    if isinstance(value, list):
        return " ".join(map(str, value))
    return value if isinstance(value, str) else as_json(value)


TOOL = Tool(
    "status",
    "websum's settings, what chooses excerpts, its store, and the calls and tokens used.",
    StatusArguments,
    status,
    open_world=False,
)
