"""The arguments of `crawl` and `map_site`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from pydantic import Field

from websum.settings import Count
from websum.tools.arguments import Arguments, Deadline, Keywords, MaxAge, MaxTokens, Question, Url, Words

IncludePaths = Annotated[Words, Field(max_length=50, description="Only these paths, such as /docs/*.")]
ExcludePaths = Annotated[Words, Field(max_length=50, description="Not these paths.")]

_SYNONYMS = {
    "prompt": "context",
    "query": "context",
    "timeout": "deadline",
    "include": "include_paths",
    "exclude": "exclude_paths",
}

MAX_URLS = 5000  # A map lists at most this many URLs.
DEFAULT_PAGES = 20
MCP_LIMITS = {"max_depth": 3, "max_pages": 50}
OTHER_LIMITS = {"max_depth": 100, "max_pages": 10_000}


class CrawlArguments(Arguments):
    synonyms: ClassVar[Mapping[str, str]] = _SYNONYMS | {"limit": "max_pages", "depth": "max_depth"}
    unlisted: ClassVar[frozenset[str]] = frozenset({"restart", "follow_traps"})

    url: Url = Field(description="Where to start.")
    context: Question = Field("", description="Your question about the site, or a name to look up.")
    keywords: Keywords = ""
    max_pages: Count = Field(DEFAULT_PAGES, ge=1, description="Default 20; at most 50 over MCP.")
    max_depth: int = Field(3, ge=0, description="Links to follow in a row. Default 3, the most over MCP.")
    include_paths: IncludePaths = Field(default_factory=list)
    exclude_paths: ExcludePaths = Field(default_factory=list)
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None
    restart: bool = Field(False, description="Start again instead of resuming an unfinished crawl.")
    follow_traps: bool = Field(False, description="Keep following dated and query URLs whose pages say nothing new.")

    @property
    def stops_when_answered(self) -> bool:
        """Whoever gives a number of pages wants them read."""
        return "max_pages" not in self.model_fields_set

    def within_limits(self, *, over_mcp: bool) -> tuple[Self, tuple[str, ...]]:
        """Return these arguments cut down to the limits, with a note if any was too high."""
        limits = MCP_LIMITS if over_mcp else OTHER_LIMITS
        lowered = {name: most for name, most in limits.items() if getattr(self, name) > most}
        said = " and ".join(f"{name} is at most {most}" for name, most in lowered.items())
        note = f"{said} here; `websum crawl` in a shell allows more." if over_mcp else f"{said}."
        return self.model_copy(update=lowered), (note,) if lowered else ()


class MapArguments(Arguments):
    synonyms: ClassVar[Mapping[str, str]] = _SYNONYMS | dict.fromkeys(("count", "max_results", "max_pages"), "limit")
    unlisted: ClassVar[frozenset[str]] = frozenset({"max_age"})

    url: Url = Field(description="A page of the site, or a sitemap.")
    context: Question = Field("", description="What you are looking for; the best URLs come first.")
    keywords: Keywords = ""
    limit: Count = Field(MAX_URLS, ge=1, description="URLs at most, up to 5000.")
    start: Count = Field(1, ge=0, description="List from this position on.")
    include_paths: IncludePaths = Field(default_factory=list)
    exclude_paths: ExcludePaths = Field(default_factory=list)
    max_tokens: MaxTokens = None
    max_age: MaxAge = None
    deadline: Deadline = None
