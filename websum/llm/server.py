"""The server at BASE_URL: whether it serves models at all, what it lists, and whether the model is loaded yet."""

from __future__ import annotations

import asyncio
import math
import time
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from websum.core.errors import ModelError
from websum.core.progress import Progress
from websum.llm.listing import Listing, ask_for_models, lists_models, read_listing
from websum.llm.refusal import UNANSWERED, UNREACHABLE, Refusal
from websum.runtime.deadline import in_thread
from websum.settings import Settings

if TYPE_CHECKING:
    from websum.llm.connection import Connection

# Seconds for which a listing holds. A server that loads on demand may swap the model out at any time.
_LISTING_SECONDS, _MISSING_LISTING_SECONDS, _ON_DEMAND_SECONDS = 600, 30, 10
_LONGEST_LOAD = 900
POLL_SECONDS = 0.5


def _connect(settings: Settings, with_key: bool = True) -> Connection:
    from websum.llm.connection import Connection

    return Connection(settings, with_key=with_key)


class ModelServer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_doubted = settings.doubts_base_url
        self._connecting: asyncio.Task[Connection] | None = None
        self._listing: asyncio.Task[Listing] | None = None
        self._listing_expires = 0.0
        self._loader: asyncio.Task[Refusal | None] | None = None
        self._shows_loaded = True  # Not so for a model that it only passes requests on to.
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
        """It sends the key, so a doubted server has none."""
        if self._is_doubted:
            raise _not_a_model_server(None)
        self.warm()
        assert self._connecting
        return await asyncio.shield(self._connecting)

    async def listing(self) -> Listing:
        if self._listing is None or (self._listing.done() and time.monotonic() >= self._listing_expires):
            self._listing = asyncio.create_task(self._read_listing())
        listing = await asyncio.shield(self._listing)  # Other calls may be waiting for it too.
        if self._is_doubted and not listing.is_loading:
            raise _not_a_model_server(listing.refusal)
        return listing

    async def wait_until_loaded(self, progress: Progress) -> Listing:
        """The caller bounds the wait. Raises the Refusal of a server that would not load the model."""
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

    async def _read_listing(self) -> Listing:
        if self._is_doubted:
            async with aclosing(await in_thread(_connect, self._settings, with_key=False)) as connection:
                reply = await ask_for_models(connection)
            self._is_doubted = not lists_models(reply)
            listing = Listing(refusal=reply if isinstance(reply, Refusal) else None)
        if not self._is_doubted:
            listing = await read_listing(await self.connection(), self._settings.model_name)
        refusal = listing.refusal
        seconds = _ON_DEMAND_SECONDS if listing.loads_on_demand else _LISTING_SECONDS
        if refusal and refusal.status == UNREACHABLE:
            seconds = 0  # Asking again costs nothing, and it may be starting.
        elif refusal and (refusal.status < 0 or refusal.is_transient):
            seconds = (
                _LISTING_SECONDS if self._is_doubted and refusal.status == UNANSWERED else _MISSING_LISTING_SECONDS
            )
        self._listing_expires = time.monotonic() + seconds
        return listing

    async def _load(self) -> Refusal | None:
        """Ask for one token, and outlast the caller: Ollama aborts a load when its client hangs up."""
        fields = {name: value for name, value in self._settings.extra_body.items() if value is not None}
        connection = await self.connection()
        try:
            async with (
                asyncio.timeout(_LONGEST_LOAD),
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
