"""The MCP server: what it lists, how each call becomes one client call, and how it runs on stdio."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import os
import signal
from collections.abc import AsyncIterator, Mapping, Set
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server

from websum.client import Websum
from websum.core.errors import RefusedError, crash
from websum.core.progress import Progress
from websum.core.prompt_files import fill, load_prompt
from websum.core.render import envelope, render_text
from websum.core.result import Result
from websum.server.startup import check_tools, own_instructions
from websum.settings import Settings
from websum.tools import enabled_tools, load_tool
from websum.version import VERSION

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

# The seconds within which a call replies with its best so far, before the client gives up on it.
PATIENCE = 24.0  # This holds for a client that takes no progress. llama.cpp gives up after 30.
PATIENCE_WITH_PROGRESS = 585.0  # MCP lets a client ignore progress, and Gemini CLI gives up after 600.
PATIENCE_BY_CLIENT = {"claude-ai": 54.0}  # Claude Desktop can give up after 60, whatever progress it gets.

_MOST_RESULT_CHARACTERS = 500_000  # Claude Code's own ceiling. The token limit is what bounds a reply.

_SHORTEST_GAP = 0.25  # Seconds between two progress notifications, however much news there is.
_LONGEST_GAP = 3.0  # Without news, a progress notification is sent after this many seconds.

log = logging.getLogger(__name__)


def create_server(
    settings: Settings | None = None, *, shared: bool = False, transport: AsyncBaseTransport | None = None
) -> Server[Websum]:
    """Return an `mcp` low-level server. With `shared`, its callers are strangers, and their calls are bounded."""
    settings = settings or Settings.load()
    check_tools(settings)
    tools = listed_tools(settings)
    running = 0

    @contextlib.asynccontextmanager
    async def lifespan(server: Server[Websum]) -> AsyncIterator[Websum]:
        async with Websum(settings, transport=transport, local_pages=False, shared=shared) as web:
            web.warm()
            yield web

    async def list_tools(context: ServerRequestContext[Websum], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools.values()))

    async def run(context: ServerRequestContext[Websum], params: types.CallToolRequestParams) -> Result:
        nonlocal running
        name = next((name for name, listed in tools.items() if params.name in (name, listed.name)), None)
        if name is None:
            hint = f"Use {', '.join(listed.name for listed in tools.values())}. WEBSUM_TOOLS turns others on."
            raise MCPError(types.INVALID_PARAMS, f"No tool {params.name[:40]!r} is on. {hint}")
        if shared and running >= settings.max_concurrent_calls:
            return Result.failure(
                RefusedError("busy", f"The server is busy with {running} calls.", "Try again in a few seconds.", True)
            )
        running += 1
        try:
            async with heartbeat(context.session) as progress:
                return await context.lifespan_context.call(
                    name,
                    params.arguments or {},
                    progress=progress,
                    interface="http" if shared else "stdio",
                    client_timeout=_patience(context),
                )
        except Exception as error:
            log.exception("%s crashed", name)
            return Result.failure(crash(error))
        finally:
            running -= 1

    async def call_tool(
        context: ServerRequestContext[Websum], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result = await run(context, params)
        structured: dict[str, Any] = {}
        if settings.structured != "off" and not result.image:  # Some clients would show it in place of the image.
            structured["structured_content"] = envelope(result, slim=settings.structured == "slim")
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=render_text(result))]
        if image := result.image:
            content.append(types.ImageContent(type="image", data=image.base64, mime_type=image.media_type))
        return types.CallToolResult(content=content, is_error=result.status == "error", **structured)

    return Server(
        "websum",
        version=VERSION,
        instructions=instructions(settings, tools),
        lifespan=lifespan,
        get_tool_input_schema=lambda name: None,  # No argument travels in a header, so there is none to check.
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **prompt_handlers(tools.keys()),
    )


def _patience(context: ServerRequestContext[Websum]) -> float:
    """Return the seconds for which the client of this call can be relied on to wait."""
    if (context.meta or {}).get("progress_token") is None:
        return PATIENCE
    hello = context.session.client_params
    return PATIENCE_BY_CLIENT.get(hello.client_info.name if hello else "", PATIENCE_WITH_PROGRESS)


def listed_tools(settings: Settings) -> dict[str, types.Tool]:
    """Return the tools that are on, keyed by their own names, which an alias does not change."""
    return {name: _listed_tool(name, settings) for name in enabled_tools(settings.tools)}


def _listed_tool(name: str, settings: Settings) -> types.Tool:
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
    """Return what a client is told at start-up. A small model reads it on every turn, so it is short."""
    if not settings.instructions:
        return None
    if (own := own_instructions(settings)) is not None:
        return own
    # A line that names a tool is sent only when that tool is on.
    names = {name: tool.name for name, tool in tools.items()}
    lines = (fill(line, **names) for line in load_prompt("server_instructions").splitlines())
    return "\n".join(line for line in lines if "{" not in line)


class _Prompt(NamedTuple):
    """An MCP prompt, which is offered when all of its `tools` are on. It has one required and one optional argument."""

    description: str
    tools: set[str]
    required: str
    optional: str


_PROMPTS = {
    "research": _Prompt("Research a topic and report with citations.", {"research"}, "topic", "focus"),
    "verify_claim": _Prompt("Check a claim against the web.", {"research", "verify"}, "claim", "context"),
}


def prompt_handlers(tools: Set[str]) -> dict[str, Any]:
    """Return the server's keyword arguments for prompts.

    With none on offer it gets none, and so declares no prompts.
    """
    offered = {name: prompt for name, prompt in _PROMPTS.items() if prompt.tools <= tools}

    async def list_prompts(context: object, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_listed_prompt(name, prompt) for name, prompt in offered.items()])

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


def _listed_prompt(name: str, prompt: _Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=argument, required=argument == prompt.required)
        for argument in (prompt.required, prompt.optional)
    ]
    return types.Prompt(name=name, description=prompt.description, arguments=arguments)


@contextlib.asynccontextmanager
async def heartbeat(session: ServerSession) -> AsyncIterator[Progress]:
    """Send progress on news, and at intervals without news, since many clients then reset their timeout."""
    latest, changed = "working", asyncio.Event()

    def report(message: str, done: int = 0, total: int = 0) -> None:
        nonlocal latest
        latest = message
        changed.set()

    async def beat() -> None:
        # MCP wants a value that always grows, so this counts beats, and the message carries the work's own numbers.
        for count in itertools.count(1):
            await asyncio.sleep(_SHORTEST_GAP)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_GAP):
                    await changed.wait()
            changed.clear()
            await session.report_progress(count, message=latest)

    beating = asyncio.create_task(beat())
    try:
        yield report
    finally:
        beating.cancel()


async def serve_stdio(settings: Settings) -> None:
    """Serve on stdin and stdout, until the client closes stdin or a signal comes."""
    server = create_server(settings)
    # While it serves, the SDK points file descriptor 1 at stderr, so a stray print cannot reach the client.
    async with stdio_server() as (incoming, outgoing):
        serving = asyncio.create_task(server.run(incoming, outgoing, server.create_initialization_options()))
        received: list[int] = []

        def stop(number: int, frame: object) -> None:
            if received:  # A second signal does not wait.
                _exit_by_signal(number)
            received.append(number)
            serving.get_loop().call_soon_threadsafe(serving.cancel)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        try:
            await serving
        finally:
            # Calls are cancelled and the store is closed. The SDK would now wait for a thread that is blocked on stdin.
            if received:
                _exit_by_signal(received[0])


def _exit_by_signal(number: int) -> NoReturn:
    """End the process at once, so that its parent sees which signal ended it."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process is immune to the line above.
