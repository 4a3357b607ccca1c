"""The MCP prompts, each offered when the tools that it calls for are on."""

from __future__ import annotations

from collections.abc import Set
from typing import Any, NamedTuple

from mcp import MCPError, types

from websum.core.prompt_files import fill, load_prompt


class _Prompt(NamedTuple):
    description: str
    tools: set[str]
    required: str
    optional: str


_PROMPTS = {
    "research": _Prompt("Research a topic and report with citations.", {"research"}, "topic", "focus"),
    "verify_claim": _Prompt("Check a claim against the web.", {"research", "verify"}, "claim", "context"),
}


def prompt_handlers(tools: Set[str]) -> dict[str, Any]:
    """Keyword arguments for the server; none when no prompt applies, so that it declares no prompts."""
    offered = {name: prompt for name, prompt in _PROMPTS.items() if prompt.tools <= tools}

    async def list_prompts(context: object, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_listed(name, prompt) for name, prompt in offered.items()])

    async def get_prompt(context: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        prompt, given = offered.get(params.name), params.arguments or {}
        if prompt is None:
            raise MCPError(types.INVALID_PARAMS, f"No such prompt. Use {' or '.join(offered)}.")
        values = {name: given.get(name, "").strip() for name in (prompt.required, prompt.optional)}
        if not values[prompt.required]:
            raise MCPError(types.INVALID_PARAMS, f"The argument {prompt.required} is missing. Pass it as text.")
        text = fill(load_prompt(params.name), **{name: value or "none given" for name, value in values.items()})
        message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=text))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    return {"on_list_prompts": list_prompts, "on_get_prompt": get_prompt} if offered else {}


def _listed(name: str, prompt: _Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=argument, required=argument == prompt.required)
        for argument in (prompt.required, prompt.optional)
    ]
    return types.Prompt(name=name, description=prompt.description, arguments=arguments)
