"""What a client is told at start-up. A small model reads it on every turn, so it is short."""

from __future__ import annotations

from collections.abc import Mapping

from mcp import types

from websum.core.prompt_files import fill, load_prompt
from websum.server.startup import own_instructions
from websum.settings import Settings
from websum.tools import enabled_tools, load_tool

_MOST_RESULT_CHARACTERS = 500_000  # Claude Code's own ceiling. The token limit is what bounds a reply.


def listed_tools(settings: Settings) -> dict[str, types.Tool]:
    """By their own names, which an alias does not change."""
    return {name: _listed(name, settings) for name in enabled_tools(settings.tools)}


def _listed(name: str, settings: Settings) -> types.Tool:
    tool, is_fetch = load_tool(name), name == "fetch_url"
    meta: dict[str, object] = {"anthropic/maxResultSizeChars": _MOST_RESULT_CHARACTERS}
    if is_fetch:
        meta["anthropic/alwaysLoad"] = True  # It replaces a built-in tool, so it must not wait for a tool search.
    return types.Tool(
        name=(is_fetch and settings.tool_alias) or name,
        description=tool.description,
        input_schema=tool.arguments.flat_schema(),
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=tool.open_world),
        _meta=meta,
    )


def instructions(settings: Settings, tools: Mapping[str, types.Tool]) -> str | None:
    if not settings.instructions:
        return None
    if (own := own_instructions(settings)) is not None:
        return own
    # A line that names a tool is sent only when that tool is on.
    names = {name: tool.name for name, tool in tools.items()}
    lines = (fill(line, **names) for line in load_prompt("server_instructions").splitlines())
    return "\n".join(line for line in lines if "{" not in line)
