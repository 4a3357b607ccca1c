"""The one module that uses `openai`. Importing it takes about a second, so that is done in a thread."""

from __future__ import annotations

import base64
import json
from collections.abc import AsyncGenerator, AsyncIterator
from functools import partial
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx
import openai

from websum.core.errors import ModelError, SettingsError
from websum.llm.answer import dig
from websum.llm.refusal import HUNG_UP, NOT_CHAT, UNANSWERED, UNREACHABLE, Refusal
from websum.net.retries import retry_after
from websum.net.transport import CONNECT_SECONDS, endpoint_client
from websum.settings import NO_KEY, Settings
from websum.version import VERSION

_MOST_BODY_BYTES = 8_000_000
# openai adds headers from OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, which are meant for another
# server. It reads the last of these back from the request.
_HEADERS_SENT = {"host", "accept", "accept-encoding", "content-length", "content-type", "x-stainless-raw-response"}


class Connection:
    def __init__(self, settings: Settings, *, with_key: bool = True) -> None:
        parts = urlsplit(settings.base_url or "")
        self.api_root = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self._query = dict(parse_qsl(parts.query, keep_blank_values=True))
        key = (with_key and settings.api_key.get_secret_value()) or NO_KEY  # openai rejects an empty key.
        headers = {"User-Agent": f"websum/{VERSION}"} | ({"Authorization": f"Bearer {key}"} if with_key else {})
        if with_key and "api-version" in self._query:  # Azure, where a bearer token is an Entra ID token.
            headers["api-key"] = key
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        self._http = endpoint_client(settings, headers)
        self._http.event_hooks["request"].append(partial(_keep_own_headers, headers))
        try:
            client = openai.AsyncOpenAI(
                base_url=self.api_root,
                api_key=key,
                default_query=self._query,
                http_client=self._http,  # type: ignore[arg-type]  # It takes httpx's client as well as httpx2's.
                timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
                max_retries=0,
            )
        except Exception as error:  # httpx2's InvalidURL has no more exact base.
            message = f"No connection to the model server could be set up ({type(error).__name__})."
            raise ModelError("model_unreachable", message, "Check BASE_URL.") from None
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
            raise _refusal(cast(httpx.Response, error.response)) from None
        except (openai.APIConnectionError, httpx.RequestError, SettingsError) as error:
            raise _lost(error.__cause__ if isinstance(error, openai.APIError) else error) from None

    async def get(self, url: str, **query: str) -> Any:
        try:
            response = await self._http.get(url, params=self._query | query)
        except (httpx.RequestError, SettingsError) as error:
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


def _refusal(response: httpx.Response) -> Refusal:
    return Refusal(response.status_code, _parsed(response.text), retry_after(response.headers))


def _lost(cause: BaseException | None) -> Refusal | ModelError:
    if isinstance(cause, SettingsError):  # The proxy or the certificates. The page can still be ranked.
        return ModelError("model_unreachable", cause.message, cause.hint)
    if isinstance(cause, httpx.ConnectTimeout):
        return Refusal(UNANSWERED)
    is_connecting = isinstance(cause, httpx.ConnectError | httpx.ProxyError)
    return Refusal(UNREACHABLE if is_connecting else HUNG_UP, str(cause or ""))


async def _keep_own_headers(own: dict[str, str], request: httpx.Request) -> None:
    for name in set(request.headers) - _HEADERS_SENT:
        del request.headers[name]
    request.headers.update(own)
