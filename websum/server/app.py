"""Turns each MCP call into one client call, and its Result into a tool result."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from websum.client import Websum
from websum.core.errors import RefusedError, UsageError, crash
from websum.core.render import envelope, render_text
from websum.core.result import Result
from websum.server.heartbeat import heartbeat
from websum.server.listing import instructions, listed_tools
from websum.server.prompts import prompt_handlers
from websum.server.startup import check_tools
from websum.settings import Settings
from websum.version import VERSION

if TYPE_CHECKING:
    from httpx import AsyncBaseTransport

# A client that takes no progress may give up after 30 s, as llama.cpp does. The reply must be out within 25.
PATIENCE = 24.0

log = logging.getLogger(__name__)


def create_server(
    settings: Settings | None = None, *, shared: bool = False, transport: AsyncBaseTransport | None = None
) -> Server[Websum]:
    """An `mcp` low-level server. With `shared`, its callers are strangers, and their calls are bounded."""
    settings = settings or Settings.load()
    check_tools(settings)
    tools = listed_tools(settings)
    running = 0

    @asynccontextmanager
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
            return Result.failure(UsageError("unknown_tool", f"No tool {params.name[:40]!r} is on.", hint))
        if shared and running >= settings.max_concurrent_calls:
            return Result.failure(
                RefusedError("busy", f"The server is busy with {running} calls.", "Try again in a few seconds.", True)
            )
        takes_progress = (context.meta or {}).get("progress_token") is not None
        running += 1
        try:
            async with heartbeat(context.session) as progress:
                return await context.lifespan_context.call(
                    name,
                    params.arguments or {},
                    progress=progress,
                    face="http" if shared else "stdio",
                    patience=None if takes_progress else PATIENCE,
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
