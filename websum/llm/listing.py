"""What a server says of its models and their window. Each kind of server says it somewhere else."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from websum.llm.answer import dig, positive
from websum.llm.refusal import UNANSWERED, Refusal

if TYPE_CHECKING:
    from websum.llm.connection import Connection

_SECONDS = 3.0
_NAMES_SHOWN = 6
_MODEL_NAME = re.compile(r"[\w.:/@+\\-]{1,100}", re.ASCII)  # Nothing else of a server's words reaches a reply.
_RECORD_ID = re.compile(r"\d*|[\da-f-]{24,36}", re.IGNORECASE)
_LLAMA_WINDOW = ("default_generation_settings", "n_ctx")
# vLLM, llama.cpp, LM Studio, Ollama and OpenRouter, Groq. A model's trained length is not its window.
_WINDOW_FIELDS = (
    ("max_model_len",),
    ("meta", "n_ctx"),
    ("loaded_context_length",),
    ("context_length",),
    ("context_window",),
)


@dataclass(frozen=True, slots=True)
class Listing:
    models: tuple[str, ...] = ()
    window: int = 0  # 0 is unknown.
    is_llama_cpp: bool = False
    loads_on_demand: bool = False  # The window is known only once the model has been used.
    is_unloaded: bool = False
    refusal: Refusal | None = None  # Why there is no list.

    @property
    def is_loading(self) -> bool:
        return bool(self.refusal and self.refusal.is_loading)

    def has(self, name: str) -> bool:
        return any(_is_same_model(listed, name) for listed in self.models)

    def offered_instead(self, name: str) -> str:
        """The first few listed names, unless `name` is listed."""
        names = [] if self.has(name) else [listed for listed in self.models if _MODEL_NAME.fullmatch(listed)]
        return ", ".join(names[:_NAMES_SHOWN]) + (" and others" if len(names) > _NAMES_SHOWN else "")


async def ask_for_models(connection: Connection) -> Any:
    """The server's JSON, or its Refusal."""
    return await _get(connection, f"{connection.api_root}/models")


def lists_models(reply: Any) -> bool:
    """In OpenAI's form. Another kind of API may have models too, but numbers its records or calls them otherwise."""
    return isinstance(reply, dict) and any(
        isinstance(name := entry.get("id"), str)
        and not _RECORD_ID.fullmatch(name)
        and entry.get("object", "model") == "model"
        for entry in _entries(reply, "data")
    )


async def read_listing(connection: Connection, name: str) -> Listing:
    listed = await ask_for_models(connection)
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
    """llama.cpp's router, which starts a server for each model that is asked for by name."""
    is_loaded, window = dig(entry, "status", "value") == "loaded", _window(entry)
    if is_loaded and not window:
        properties = await _get(connection, f"{root}/props", model=entry["id"])
        window = positive(dig(properties, *_LLAMA_WINDOW))
    return Listing(models, window, is_llama_cpp=True, loads_on_demand=True, is_unloaded=bool(entry) and not is_loaded)


async def _get(connection: Connection, url: str, **query: str) -> Any:
    try:
        async with asyncio.timeout(_SECONDS):
            return await connection.get(url, **query)
    except Refusal as refusal:
        return refusal
    except TimeoutError:
        return Refusal(UNANSWERED)


def _entries(reply: Any, field: str) -> list[dict[str, Any]]:
    entries = reply if isinstance(reply, list) else dig(reply, field)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _is_same_model(listed: object, name: str) -> bool:
    """Ollama adds a tag to a name, and Gemini a folder."""

    def plain(text: str) -> str:
        return text.lower().removesuffix(":latest").removeprefix("models/")

    return isinstance(listed, str) and plain(listed) == plain(name)


def _named(entries: list[dict[str, Any]], name: str) -> dict[str, Any]:
    return next((entry for entry in entries if _is_same_model(entry.get("id") or entry.get("name"), name)), {})


def _window(entry: dict[str, Any]) -> int:
    return next(filter(None, (positive(dig(entry, *path)) for path in _WINDOW_FIELDS)), 0)
