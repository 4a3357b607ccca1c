"""Who may reach the HTTP server: Host, Origin and bearer token."""

from __future__ import annotations

import hmac
import logging
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from websum.net.addresses import as_address, is_loopback
from websum.server.startup import listed_origins
from websum.settings import Settings

MCP_PATH, HEALTH_PATH = "/mcp", "/health"
_ORIGINS_LOGGED = 20

log = logging.getLogger(__name__)


class Cors(CORSMiddleware):
    """A browser tells its page only that the request failed, so the operator is told why."""

    _logged: frozenset[str] = frozenset()

    def preflight_response(self, request_headers: Headers) -> Response:
        origin = request_headers["origin"][:100]
        if not self.is_allowed_origin(origin) and origin not in self._logged and len(self._logged) < _ORIGINS_LOGGED:
            self._logged |= {origin}
            log.warning("A page at %r was refused. If it is your client, list it in --allowed-origins.", origin)
        return super().preflight_response(request_headers)


class HttpGate:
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
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": message}}, status, headers)


def _host_name(authority: str) -> str:
    try:
        parts = urlsplit(authority if "://" in authority else f"//{authority}")
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else parts.hostname or ""
