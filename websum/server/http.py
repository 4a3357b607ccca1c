"""The shared server: Streamable HTTP at /mcp, and a health route."""

from __future__ import annotations

import signal
import socket
import sys

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from websum.core.errors import SettingsError
from websum.server.app import create_server
from websum.server.gate import HEALTH_PATH, Cors, HttpGate
from websum.server.shutdown import Draining, DrainingServer
from websum.server.startup import check_exposure, listed_origins
from websum.settings import Settings
from websum.version import VERSION

MAX_REQUEST_BYTES = 1 << 20
_CLOSING_SECONDS = 1


def create_http_app(settings: Settings | None = None) -> ASGIApp:
    """The ASGI application, with every check. Its lifespan must run."""
    settings = settings or Settings.load()
    check_exposure(settings)

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok", "version": VERSION})

    app = create_server(settings, shared=True).streamable_http_app(
        max_request_body_size=MAX_REQUEST_BYTES,
        # The gate checks Host and Origin on every route; the SDK's check would cover /mcp alone.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        custom_starlette_routes=[Route(HEALTH_PATH, health)],
    )
    return Cors(
        HttpGate(app, settings),
        allow_origins=listed_origins(settings),
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["mcp-session-id", "mcp-protocol-version"],
        allow_private_network=True,
    )


async def serve_http(settings: Settings) -> None:
    app = Draining(create_http_app(settings))
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    with _listen(settings.host.strip("[]"), settings.port) as listener:
        host, port = listener.getsockname()[:2]
        server = DrainingServer(config, app)
        # uvicorn raises the signal again once it has shut down, which would turn a clean exit into a kill.
        signal.signal(signal.SIGTERM, server.handle_exit)
        print(f"Serving MCP at http://{f'[{host}]' if ':' in host else host}:{port}/mcp", file=sys.stderr, flush=True)
        await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        message = f"Cannot listen on {host}:{port}: {error.strerror}."
        raise SettingsError("cannot_listen", message, "Choose another --host or --port.") from None
    # asyncio turns Nagle's delay off only on sockets that it made itself; accepted ones inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
