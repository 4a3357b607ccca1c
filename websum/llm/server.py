"""The server at BASE_URL: whether it serves models at all, what it lists, and whether the model is loaded yet.

Each kind of server reports its models and their window somewhere else, and `_read_listing` knows where.
"""

from __future__ import annotations

import asyncio
import math
import re
import time
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.llm.answer import positive
from websum.llm.refusal import UNANSWERED, UNREACHABLE, Refusal
from websum.runtime.deadline import in_thread
from websum.settings import Settings
from websum.text.loose_json import dig, members

if TYPE_CHECKING:
    from websum.llm.connection import Connection

POLL_SECONDS = 0.5  # A server that is loading is asked again this often.
_LISTING_HOLDS_SECONDS = 600
_FAILED_LISTING_HOLDS_SECONDS = 30
_ON_DEMAND_LISTING_HOLDS_SECONDS = 10  # A server that loads on demand may swap the model out at any time.
_MAX_LOAD_SECONDS = 900
_LOOKUP_SECONDS = 3.0  # A listing is only an aid, so it may not hold up a call for long.
_NAMES_SHOWN = 6
_MODEL_NAME = re.compile(r"[\w.:/@+\\-]{1,100}", re.ASCII)  # Nothing else of a server's words reaches a reply.
_RECORD_ID = re.compile(r"\d*|[\da-f-]{24,36}", re.IGNORECASE)
_LLAMA_WINDOW = ("default_generation_settings", "n_ctx")
# A model's trained length is not its window, so fields such as `max_context_length` are not read.
_WINDOW_FIELDS = (
    ("max_model_len",),  # vLLM
    ("meta", "n_ctx"),  # llama.cpp
    ("loaded_context_length",),  # LM Studio
    ("context_length",),  # Ollama and OpenRouter
    ("context_window",),  # Groq
)


@dataclass(frozen=True, slots=True)
class Listing:
    """What a server says of its models and of the window of ours."""

    models: tuple[str, ...] = ()
    window: int = 0  # 0 is unknown.
    is_llama_cpp: bool = False
    loads_on_demand: bool = False  # The window is known only once the model has been used.
    is_unloaded: bool = False
    refusal: Refusal | None = None  # This says why there is no list.

    @property
    def is_loading(self) -> bool:
        return bool(self.refusal and self.refusal.is_loading)

    def has(self, name: str) -> bool:
        return any(_is_same_model(listed, name) for listed in self.models)

    def offered_instead(self, name: str) -> str:
        """Return the first few listed names, unless `name` is listed."""
        names = [] if self.has(name) else [listed for listed in self.models if _MODEL_NAME.fullmatch(listed)]
        return ", ".join(names[:_NAMES_SHOWN]) + (" and others" if len(names) > _NAMES_SHOWN else "")


def _connect(settings: Settings, with_key: bool = True) -> Connection:
    from websum.llm.connection import Connection

    return Connection(settings, with_key=with_key)


class ModelServer:
    """The state of one server, shared by every call.

    A bare BASE_URL may be meant for another program, so it is doubted, and gets no key or page, until it lists models.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_doubted = settings.doubts_base_url
        self._connecting: asyncio.Task[Connection] | None = None
        self._listing: asyncio.Task[Listing] | None = None
        self._listing_expires = 0.0
        self._loader: asyncio.Task[Refusal | None] | None = None
        self._shows_loaded = True  # This is false for a model that the server only passes requests on to.
        self._said_loading_at = -math.inf

    @property
    def is_loading(self) -> bool:
        just_said_so = time.monotonic() - self._said_loading_at < 1 + POLL_SECONDS
        return just_said_so or bool(self._loader and not self._loader.done())

    def warm(self) -> None:
        """Start importing `openai` in a thread, so that the first call's time goes to the model. Nothing is sent."""
        if self._connecting is None:
            self._connecting = asyncio.create_task(in_thread(_connect, self._settings))

    async def connection(self) -> Connection:
        """Return the connection that sends the key. A doubted server has none."""
        if self._is_doubted:
            raise _not_a_model_server(None)
        self.warm()
        assert self._connecting
        return await asyncio.shield(self._connecting)

    async def listing(self) -> Listing:
        """Return what the server lists, asking again if that is out of date."""
        if self._listing is None or (self._listing.done() and time.monotonic() >= self._listing_expires):
            self._listing = asyncio.create_task(self._refresh_listing())
        listing = await asyncio.shield(self._listing)  # Other calls may be waiting for it too.
        if self._is_doubted and not listing.is_loading:
            raise _not_a_model_server(listing.refusal)
        return listing

    async def wait_until_loaded(self, progress: Progress) -> Listing:
        """Wait for as long as the caller allows. Raise the Refusal of a server that will not load the model."""
        while (listing := await self.listing()).is_loading:
            progress("the model is loading")
            await self.pause_while_loading()
        if listing.is_unloaded and self._shows_loaded and (self._loader is None or self._loader.done()):
            self._loader = asyncio.create_task(self._load())
        if self._loader and not self._loader.done():
            progress("the model is loading")
            if refusal := await asyncio.shield(self._loader):
                raise refusal
        return await self.listing()

    async def pause_while_loading(self) -> None:
        self._said_loading_at, self._listing_expires = time.monotonic(), 0
        await asyncio.sleep(POLL_SECONDS)

    async def aclose(self) -> None:
        for task in (self._listing, self._loader):
            if task:
                task.cancel()
        tasks: list[asyncio.Task[Any]] = [task for task in (self._listing, self._loader, self._connecting) if task]
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        if self._connecting and not isinstance(outcomes[-1], BaseException):
            await outcomes[-1].aclose()

    async def _refresh_listing(self) -> Listing:
        """Ask the server again, and decide how long its reply holds. A doubted server is asked without the key."""
        if self._is_doubted:
            async with aclosing(await in_thread(_connect, self._settings, with_key=False)) as connection:
                reply = await _get(connection, f"{connection.api_root}/models")
            self._is_doubted = not _lists_models(reply)
            listing = Listing(refusal=reply if isinstance(reply, Refusal) else None)
        if not self._is_doubted:
            listing = await _read_listing(await self.connection(), self._settings.model_name)
        refusal = listing.refusal
        seconds = _ON_DEMAND_LISTING_HOLDS_SECONDS if listing.loads_on_demand else _LISTING_HOLDS_SECONDS
        if refusal and refusal.status == UNREACHABLE:
            seconds = 0  # Asking again costs nothing, and it may be starting.
        elif refusal and (refusal.status < 0 or refusal.is_transient):
            is_silent_stranger = self._is_doubted and refusal.status == UNANSWERED
            seconds = _LISTING_HOLDS_SECONDS if is_silent_stranger else _FAILED_LISTING_HOLDS_SECONDS
        self._listing_expires = time.monotonic() + seconds
        return listing

    async def _load(self) -> Refusal | None:
        """Ask for one token, and outlast the caller: Ollama aborts a load when its client hangs up."""
        fields = {name: value for name, value in self._settings.extra_body.items() if value is not None}
        connection = await self.connection()
        try:
            async with (
                asyncio.timeout(_MAX_LOAD_SECONDS),
                aclosing(connection.chat(".", self._settings.model_name, fields | {"max_tokens": 1})) as events,
            ):
                await anext(events, None)
        except Refusal as refusal:
            if not refusal.is_transient or refusal.blames_request:
                return refusal
            return None  # The real request has its retries.
        except TimeoutError:
            return Refusal(UNANSWERED)
        self._listing_expires = 0
        self._shows_loaded = not (await self.listing()).is_unloaded
        return None


def _not_a_model_server(refusal: Refusal | None) -> ModelError:
    why = "does not answer" if refusal and refusal.status < 0 else "lists no models without a key"
    return ModelError("no_model", f"BASE_URL is not used, as it {why}.", "If it is your model's, set WEBSUM_BASE_URL.")


def _lists_models(reply: Any) -> bool:
    """Tell whether a reply lists models as OpenAI does. Another API may have `/models` too, with numbered records."""
    return isinstance(reply, dict) and any(
        isinstance(name := entry.get("id"), str)
        and not _RECORD_ID.fullmatch(name)
        and entry.get("object", "model") == "model"
        for entry in _entries(reply, "data")
    )


async def _read_listing(connection: Connection, name: str) -> Listing:
    """Ask for `/models`, and if that names no window, at the own addresses of llama.cpp, Ollama and LM Studio."""
    listed = await _get(connection, f"{connection.api_root}/models")
    refusal = listed if isinstance(listed, Refusal) else None
    if refusal and (refusal.status < 0 or refusal.is_loading):
        return Listing(refusal=refusal)
    entries = _entries(listed, "data")
    models = tuple(entry["id"] for entry in entries if isinstance(entry.get("id"), str))
    root = connection.api_root.removesuffix("/v1")
    if any(dig(entry, "status", "value") for entry in entries):
        return await _read_router(connection, root, models, _named(entries, name))
    # A server with one model answers to any name.
    entry = entries[0] if len(entries) == 1 else _named(entries, name)
    if window := _window(entry):
        return Listing(models, window, is_llama_cpp=bool(dig(entry, "meta", "n_ctx")))

    llama, ollama, studio = await asyncio.gather(
        *(_get(connection, root + path) for path in ("/props", "/api/ps", "/api/v0/models"))
    )
    if window := positive(dig(llama, *_LLAMA_WINDOW)):
        return Listing(models, window, is_llama_cpp=True, refusal=refusal)
    entry = _named(_entries(ollama, "models") + _entries(studio, "data"), name)
    on_demand = isinstance(dig(ollama, "models"), list) or isinstance(dig(studio, "data"), list)
    # Ollama lists only what is loaded.
    is_unloaded = entry.get("state") == "not-loaded" or (isinstance(dig(ollama, "models"), list) and not entry)
    return Listing(models, _window(entry), loads_on_demand=on_demand, is_unloaded=is_unloaded, refusal=refusal)


async def _read_router(connection: Connection, root: str, models: tuple[str, ...], entry: dict[str, Any]) -> Listing:
    """Read the listing of llama.cpp's router, which starts a server for each model that is asked for by name."""
    is_loaded, window = dig(entry, "status", "value") == "loaded", _window(entry)
    if is_loaded and not window:
        properties = await _get(connection, f"{root}/props", model=entry["id"])
        window = positive(dig(properties, *_LLAMA_WINDOW))
    return Listing(models, window, is_llama_cpp=True, loads_on_demand=True, is_unloaded=bool(entry) and not is_loaded)


async def _get(connection: Connection, url: str, **query: str) -> Any:
    """Return the server's JSON, or its Refusal."""
    try:
        async with asyncio.timeout(_LOOKUP_SECONDS):
            return await connection.get(url, **query)
    except Refusal as refusal:
        return refusal
    except TimeoutError:
        return Refusal(UNANSWERED)


def _entries(reply: Any, field: str) -> list[dict[str, Any]]:
    """Return the objects in a reply's list. Some servers send the list alone."""
    return members(dig(reply, field) or reply, dict)


def _is_same_model(listed: object, name: str) -> bool:
    """Ollama adds a tag to a name, and Gemini a folder."""

    def plain(text: str) -> str:
        return text.lower().removesuffix(":latest").removeprefix("models/")

    return isinstance(listed, str) and plain(listed) == plain(name)


def _named(entries: list[dict[str, Any]], name: str) -> dict[str, Any]:
    return next((entry for entry in entries if _is_same_model(entry.get("id") or entry.get("name"), name)), {})


def _window(entry: dict[str, Any]) -> int:
    return next(filter(None, (positive(dig(entry, *path)) for path in _WINDOW_FIELDS)), 0)
