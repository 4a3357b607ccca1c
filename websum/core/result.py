"""What every tool returns."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from typing import Any, Literal

from websum.core.document import Document, Passage
from websum.core.errors import WebsumError

Status = Literal["success", "partial", "error"]
PIXELS_PER_TOKEN = 750


@dataclass(frozen=True, slots=True)
class Source:
    """One fence of a reply. Passages belong to the source that has their document's ref."""

    url: str
    title: str = ""
    ref: str = ""
    tokens: int | None = None  # The whole page has this many tokens.
    author: str = ""
    published: str = ""
    language: str = ""
    canonical_url: str = ""
    lines: tuple[str, ...] = ()  # Text from the web that is no passage: an outline, a snippet, URLs, rows.
    see_also: tuple[str, ...] = ()  # The same after the passages: other sections, and links, that may have the answer.
    outdated: str = ""  # The page's own banner that says it is not for the current version.

    @classmethod
    def of(cls, document: Document, *, tokens: int | None = None, lines: tuple[str, ...] = ()) -> Source:
        """The fence of a saved page."""
        meta = document.metadata
        return cls(
            document.url,
            meta.title,
            document.ref,
            tokens,
            meta.author,
            meta.published,
            meta.language,
            meta.canonical_url,
            lines,
            outdated=banner.label if (banner := document.outdated_banner) else "",
        )


@dataclass(frozen=True, slots=True)
class NextCall:
    """The exact call that gets more."""

    tool: str
    arguments: dict[str, Any]
    purpose: str = "More"
    command: str = ""  # The same call as a shell command, for a reply in a terminal.

    def __str__(self) -> str:
        if self.command:
            return self.command
        listed = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return f"{self.tool}({', '.join(listed)})"


@dataclass(frozen=True, slots=True)
class Image:
    """A picture for a model that can see."""

    data: bytes = field(repr=False)
    media_type: str
    width: int
    height: int

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def tokens(self) -> int:
        return -(-self.width * self.height // PIXELS_PER_TOKEN)


@dataclass(frozen=True, slots=True)
class Result:
    """A tool's reply. `render_text` and `envelope` show it."""

    status: Status = "success"
    sources: tuple[Source, ...] = ()
    passages: tuple[Passage, ...] = ()
    data: dict[str, Any] = field(default_factory=dict)  # This holds what is no passage, for programs.
    summary: str = ""  # This says `data` in words. It stands outside the fences, so it holds no text from the web.
    truncated: bool = False
    notes: tuple[str, ...] = ()  # websum's own words, a line each.
    next: NextCall | None = None
    attempts: int = 0  # This many HTTP requests were made for pages.
    timings: dict[str, float] = field(default_factory=dict)  # Each stage has its seconds here.
    error: WebsumError | None = None
    deep_links: bool = False  # Show each passage with a link to its place in the source.
    further: tuple[NextCall, ...] = ()  # A reply on several URLs may have further next calls.
    image: Image | None = None  # Only `format=image` gives an image.

    @classmethod
    def failure(cls, error: WebsumError) -> Result:
        sources = (Source(error.url, lines=(error.body,)),) if error.body else ()
        return cls("error", sources, error=error)
