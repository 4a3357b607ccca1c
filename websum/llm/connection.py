"""The one module that uses `openai`. Importing it takes about a second, so that is done in a thread."""

from __future__ import annotations

import base64
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2
import openai

from websum.core.errors import ModelError
from websum.llm.answer import dig
from websum.llm.refusal import HUNG_UP, NOT_CHAT, UNANSWERED, UNREACHABLE, Refusal
from websum.net.loopback import is_loopback
from websum.settings import Settings
from websum.version import VERSION

CONNECT_SECONDS = 5.0
_MOST_BODY_BYTES = 8_000_000
# openai adds headers from OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, which are meant for another
# server. It reads the last of these back from the request.
_HEADERS_SENT = {"host", "accept", "accept-encoding", "authorization", "content-length", "content-type", "user-agent"}
_HEADERS_SENT |= {"x-stainless-raw-response"}


class Connection:
    def __init__(self, settings: Settings) -> None:
        parts = urlsplit(settings.base_url or "")
        self.api_root = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        key = settings.api_key.get_secret_value() or "none"  # openai rejects an empty key.
        authorization = f"Bearer {key}"
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            authorization = f"Basic {base64.b64encode(login.encode()).decode()}"
        headers = {"Authorization": authorization, "User-Agent": f"websum/{VERSION}"}
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)  # The caller's deadline bounds the rest.
        try:
            self._http = httpx2.AsyncClient(
                headers=headers,
                timeout=timeout,
                verify=_trust(settings),
                trust_env=not _is_local(parts.hostname or ""),  # A proxy's loopback is another machine's.
                event_hooks={"request": [_drop_foreign_headers]},
            )
            client = openai.AsyncOpenAI(
                base_url=self.api_root,
                api_key=key,
                default_headers=headers,
                http_client=self._http,
                timeout=timeout,
                max_retries=0,
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            message = f"No connection to the model server could be set up ({type(error).__name__})."
            raise ModelError("model_unreachable", message, "Check BASE_URL, the proxy and WEBSUM_CA_BUNDLE.") from None
        self._completions = client.chat.completions.with_streaming_response

    async def chat(self, prompt: str, model: str, fields: dict[str, Any]) -> AsyncGenerator[Any]:
        """Yield the reply's events, parsed here because openai takes an error under 200 for an empty stream."""
        try:
            async with self._completions.create(
                model=model, messages=[{"role": "user", "content": prompt}], extra_body=fields
            ) as response:
                async for event in _events(_lines(response.iter_bytes())):
                    if dig(event, "error") or dig(event, "object") == "error":
                        raise Refusal(200, event)
                    yield event
        except openai.APIStatusError as error:
            raise _refusal(error.response) from None
        except (openai.APIConnectionError, httpx2.RequestError) as error:
            raise _lost(error.__cause__ if isinstance(error, openai.APIError) else error) from None

    async def get(self, url: str) -> Any:
        try:
            response = await self._http.get(url)
        except httpx2.RequestError as error:
            raise _lost(error) from None
        if not response.is_success:
            raise _refusal(response)
        return _parsed(response.text)

    async def aclose(self) -> None:
        await self._http.aclose()


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """httpx's own also breaks at U+2028 and U+0085, which servers leave unescaped inside JSON."""
    pending = b""
    async for chunk in chunks:
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            yield line.decode(errors="replace").rstrip("\r")
        if len(pending) > _MOST_BODY_BYTES:
            raise Refusal(NOT_CHAT)
    yield pending.decode(errors="replace")


async def _events(lines: AsyncIterator[str]) -> AsyncIterator[Any]:
    """Server-sent events, or the one JSON body of a server that ignored `stream`."""
    body: list[str] = []
    streamed, size = False, 0
    async for line in lines:
        field, _, value = line.partition(":")
        if field in ("data", "error"):  # Older llama.cpp builds report a failure in a field of its own.
            streamed = True
            if value.strip() == "[DONE]":
                yield {"done": True}
            else:
                yield _parsed(value) if field == "data" else {"error": _parsed(value)}
        elif field and not streamed:
            body.append(line)
            if (size := size + len(line)) > _MOST_BODY_BYTES:
                raise Refusal(NOT_CHAT)
    if not streamed:
        reply = _parsed("\n".join(body))
        if not (dig(reply, "choices") or dig(reply, "error") or dig(reply, "message")):
            raise Refusal(NOT_CHAT)
        yield reply if dig(reply, "choices") or dig(reply, "error") else {"error": reply}


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _refusal(response: httpx2.Response) -> Refusal:
    wait = response.headers.get("retry-after", "")
    seconds = float(wait) if wait.isascii() and wait.replace(".", "", 1).isdigit() else None
    return Refusal(response.status_code, _parsed(response.text), seconds)


def _lost(cause: BaseException | None) -> Refusal:
    if isinstance(cause, httpx2.ConnectTimeout):
        return Refusal(UNANSWERED)
    is_connecting = isinstance(cause, httpx2.ConnectError | httpx2.ProxyError)
    return Refusal(UNREACHABLE if is_connecting else HUNG_UP, str(cause or ""))


async def _drop_foreign_headers(request: httpx2.Request) -> None:
    for name in set(request.headers) - _HEADERS_SENT:
        del request.headers[name]


def _trust(settings: Settings) -> ssl.SSLContext | bool:
    if not (bundle := settings.ca_bundle):
        return True
    return ssl.create_default_context(capath=bundle) if bundle.is_dir() else ssl.create_default_context(cafile=bundle)


def _is_local(host: str) -> bool:
    return is_loopback(host) or host.endswith(".localhost")
