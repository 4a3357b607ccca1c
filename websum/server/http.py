"""The shared server: Streamable HTTP at /mcp, the checks on who may reach it, and a clean stop."""

from __future__ import annotations

import hmac
import logging
import signal
import socket
import sys
import time
from types import FrameType
from urllib.parse import urlsplit

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from websum.core.errors import SettingsError
from websum.net.addresses import as_address, is_loopback
from websum.server.app import create_server
from websum.server.startup import check_exposure, listed_origins
from websum.settings import Settings
from websum.version import VERSION

MAX_REQUEST_BYTES = 1 << 20
_CLOSING_SECONDS = 1  # Event streams get this long to close once the calls have finished.

MCP_PATH = "/mcp"
HEALTH_PATH = "/health"
_ORIGINS_LOGGED = 20  # The log names at most this many refused origins.

DRAIN_SECONDS = 8  # Calls under way get this long to finish. `docker stop` kills after 10.

log = logging.getLogger(__name__)


def create_http_app(settings: Settings | None = None) -> ASGIApp:
    """Return the ASGI application, with every check. Its lifespan must run."""
    settings = settings or Settings.load()
    check_exposure(settings)

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok", "version": VERSION})

    app = create_server(settings, shared=True).streamable_http_app(
        max_request_body_size=MAX_REQUEST_BYTES,
        # AccessCheck checks Host and Origin on every route; the SDK's check would cover /mcp alone.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        custom_starlette_routes=[Route(HEALTH_PATH, health)],
    )
    return LoggingCors(
        AccessCheck(app, settings),
        allow_origins=listed_origins(settings),
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["mcp-session-id", "mcp-protocol-version"],
        allow_private_network=True,
    )


async def serve_http(settings: Settings) -> None:
    """Serve on the host and port of `settings`, until a signal comes."""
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


class LoggingCors(CORSMiddleware):
    """CORS that logs a refused origin, since a browser tells its page only that the request failed."""

    _logged: frozenset[str] = frozenset()

    def preflight_response(self, request_headers: Headers) -> Response:
        origin = request_headers["origin"][:100]
        if not self.is_allowed_origin(origin) and origin not in self._logged and len(self._logged) < _ORIGINS_LOGGED:
            self._logged |= {origin}
            log.warning("A page at %r was refused. If it is your client, list it in --allowed-origins.", origin)
        return super().preflight_response(request_headers)


class AccessCheck:
    """Middleware that refuses a request with a wrong Host, Origin, path or bearer token."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._remote = settings.allow_remote
        self._hosts = {_host_name(entry) for entry in (settings.host, *settings.allowed_hosts)} - {""}
        self._origins = listed_origins(settings)
        self._token = settings.token.get_secret_value().encode() if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))  # A program may mount this anywhere.
        refusal = self._refusal(Headers(scope=scope), path) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        name = _host_name(host)
        # DNS rebinding needs a name, so a remote server may be called by any of its addresses.
        if not (is_loopback(name) or name in self._hosts or (self._remote and as_address(name))):
            return refuse(421, "This Host is not accepted. List it in --allowed-hosts.")
        if origin and origin not in self._origins and origin.partition("://")[2] != host:
            return refuse(403, "This Origin is not accepted. List it in --allowed-origins.")
        if path.rstrip("/") not in (MCP_PATH, HEALTH_PATH):
            return refuse(404, f"Nothing is here. Point the client at {MCP_PATH}, with the Streamable HTTP transport.")
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if self._token is None or path == HEALTH_PATH:
            return None
        if hmac.compare_digest(offered.strip().encode("latin-1"), self._token) and scheme.lower() == "bearer":
            return None
        return refuse(401, "Send the server's token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})


def refuse(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """Return an HTTP error with a JSON-RPC body. It has no `id`, since no request was read."""
    return JSONResponse({"jsonrpc": "2.0", "error": {"code": -32600, "message": message}}, status, headers)


def _host_name(authority: str) -> str:
    try:
        parts = urlsplit(authority if "://" in authority else f"//{authority}")
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else parts.hostname or ""


class Draining:
    """Middleware that counts the calls under way, and refuses new requests once the server is stopping."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.open_posts = 0
        self.stop_by: float | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self.stop_by:
            return await refuse(503, "The server is shutting down. Try again shortly.")(scope, receive, send)
        is_post = scope.get("method") == "POST"
        self.open_posts += is_post
        try:
            await self._app(scope, receive, send)
        finally:
            self.open_posts -= is_post


class DrainingServer(uvicorn.Server):
    """A uvicorn server that hears of a signal only when the calls under way have finished.

    The SDK's event streams, which carry the replies, end as soon as uvicorn handles the signal.
    """

    def __init__(self, config: uvicorn.Config, app: Draining) -> None:
        super().__init__(config)
        self._app = app

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        is_first = self._app.stop_by is None
        self._app.stop_by = time.monotonic() + (DRAIN_SECONDS if is_first else 0)

    async def on_tick(self, counter: int) -> bool:
        stop_by = self._app.stop_by
        if stop_by and (not self._app.open_posts or time.monotonic() > stop_by):
            super().handle_exit(signal.SIGTERM, None)
        return await super().on_tick(counter)
