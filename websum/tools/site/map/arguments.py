from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from websum.settings import Count
from websum.tools.arguments import Arguments, Deadline, Keywords, MaxAge, MaxTokens, Question, Url
from websum.tools.site.scope import SYNONYMS, ExcludePaths, IncludePaths

MAX_URLS = 5000


class MapArguments(Arguments):
    synonyms: ClassVar[Mapping[str, str]] = SYNONYMS | dict.fromkeys(("count", "max_results", "max_pages"), "limit")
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
