"""The HTTP requests to a model server. Only this module imports `openai`, which takes about a second to load."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator
from functools import partial
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

import httpx
import openai

from websum.core.errors import ModelError, SettingsError
from websum.llm.refusal import HUNG_UP, NOT_CHAT, UNANSWERED, UNREACHABLE, Refusal
from websum.net.pacing import retry_after
from websum.net.transport import CONNECT_SECONDS, endpoint_client
from websum.net.urls import login_header
from websum.settings import NO_KEY, Settings
from websum.text.loose_json import dig, json_or_text
from websum.version import VERSION

# openai adds headers from OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, which are meant for another
# server. It reads the last of these back from the request.
_HEADERS_SENT = {"host", "accept", "accept-encoding", "content-length", "content-type", "x-stainless-raw-response"}


class Connection:
    """A client for one server. It fails with a Refusal, or with a ModelError if the settings are at fault."""

    def __init__(self, settings: Settings, *, with_key: bool = True) -> None:
        parts = urlsplit(settings.base_url or "")
        self.api_root = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self._query = dict(parse_qsl(parts.query, keep_blank_values=True))
        key = (with_key and settings.api_key.get_secret_value()) or NO_KEY  # openai rejects an empty key.
        headers = {"User-Agent": f"websum/{VERSION}"} | ({"Authorization": f"Bearer {key}"} if with_key else {})
        if with_key and "api-version" in self._query:  # Azure takes a bearer token for an Entra ID token.
            headers["api-key"] = key
        self._http = endpoint_client(settings, {})
        try:
            headers |= login_header(httpx.URL(settings.base_url or ""))
            self._client = openai.AsyncOpenAI(
                base_url=self.api_root,
                api_key=key,
                default_query=self._query,
                http_client=self._http,  # type: ignore[arg-type]  # It takes httpx's client as well as httpx2's.
                timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
                max_retries=0,
            )
        except Exception as error:  # httpx and httpx2 each have an InvalidURL, with no more exact base.
            message = f"No connection to the model server could be set up ({type(error).__name__})."
            raise ModelError("model_unreachable", message, "Check BASE_URL.") from None
        self._http.event_hooks["request"].append(partial(_keep_own_headers, headers))

    async def chat(self, prompt: str, model: str, fields: dict[str, Any]) -> AsyncGenerator[Any]:
        """Yield the JSON of each streamed event, or the one JSON body of a server that does not stream."""
        request = {"model": model, "messages": [{"role": "user", "content": prompt}], **fields}
        try:
            # Events stay plain JSON, as servers differ from OpenAI's types in many small ways.
            async with await self._client.post(
                "/chat/completions", body=request, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            ) as stream:
                if re.search("json|html", stream.response.headers.get("content-type", "")):
                    await stream.response.aread()
                    yield _whole_reply(stream.response.text)
                else:
                    async for event in stream:
                        yield _unless_error(event)
        except openai.APIStatusError as error:
            raise _refusal(cast(httpx.Response, error.response)) from None
        except (openai.APIConnectionError, httpx.RequestError, SettingsError) as error:
            raise _lost(error.__cause__ if isinstance(error, openai.APIError) else error) from None
        except openai.APIError as error:
            raise Refusal.under_200({"error": error.body}) from None
        except (ValueError, RecursionError):  # An event was not JSON.
            raise Refusal(NOT_CHAT) from None

    async def get(self, url: str, **query: str) -> Any:
        try:
            response = await self._http.get(url, params=self._query | query)
        except (httpx.RequestError, SettingsError) as error:
            raise _lost(error) from None
        if not response.is_success:
            raise _refusal(response)
        return json_or_text(response.text)

    async def aclose(self) -> None:
        await self._http.aclose()


def _whole_reply(text: str) -> Any:
    reply = _unless_error(json_or_text(text))
    if not dig(reply, "choices"):
        raise Refusal.under_200(reply) if dig(reply, "message") else Refusal(NOT_CHAT)
    return reply


def _unless_error(event: Any) -> Any:
    """Raise an error that `openai` lets through: one in a whole reply, in a choice, or in vLLM's older form."""
    if error := dig(event, "error") or dig(event, "choices", 0, "error"):
        raise Refusal.under_200({"error": error})
    if dig(event, "object") == "error":
        raise Refusal.under_200({"error": event})
    return event


def _refusal(response: httpx.Response) -> Refusal:
    return Refusal(response.status_code, json_or_text(response.text), retry_after(response.headers))


def _lost(cause: BaseException | None) -> Refusal | ModelError:
    """Say what it means that a request got no reply."""
    if isinstance(cause, SettingsError):  # The proxy or the certificates are wrong, but the page can still be ranked.
        return ModelError("model_unreachable", cause.message, cause.hint)
    if isinstance(cause, httpx.ConnectTimeout):
        return Refusal(UNANSWERED)
    is_connecting = isinstance(cause, httpx.ConnectError | httpx.ProxyError)
    return Refusal(UNREACHABLE if is_connecting else HUNG_UP, str(cause or ""))


async def _keep_own_headers(own: dict[str, str], request: httpx.Request) -> None:
    for name in set(request.headers) - _HEADERS_SENT:
        del request.headers[name]
    request.headers.update(own)
