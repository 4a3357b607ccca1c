"""The arguments that narrow a search, the same in every tool that searches."""

from __future__ import annotations

from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from websum.core.budget import Budget
from websum.core.result import NextCall
from websum.search import Category, Freshness, SearchQuery
from websum.settings import Lowered
from websum.text.dates import first_day
from websum.tools.arguments import Arguments, Domains, Keywords, Question
from websum.tools.base import Call

MAX_RESULTS = 25  # One search gives so many results at most.
MAX_PAGES = 30  # One call reads so many pages at most.
_LONGEST_NEXT_CALL = 400  # A next call's arguments may have so many characters.


def _as_date(value: object) -> object:
    if not isinstance(value, str | int):
        return value.date() if isinstance(value, datetime) else value
    day_given = first_day(str(value))
    if (day_given - date.today()).days > 1:
        raise ValueError(f"{day_given} is in the future")
    return day_given


AllowedDomains = Annotated[Domains, Field(max_length=300, description="Only these sites.")]
BlockedDomains = Annotated[Domains, Field(max_length=300, description="Not these sites.")]
SessionId = Annotated[str, Field(max_length=100, description="From an earlier reply, if it gave one.")]


class SearchArguments(Arguments):
    """A query with its filters. The synonyms are the names that other search tools use."""

    synonyms: ClassVar = {
        "q": "query",
        "question": "query",
        "include_domains": "allowed_domains",
        "exclude_domains": "blocked_domains",
        "time_range": "freshness",
        "start_published_date": "start_date",
        "timeout": "deadline",
    }

    query: Question = Field(description="What to search for.")
    keywords: Keywords = ""
    freshness: Annotated[Freshness | None, Lowered] = Field(None, description="Only pages this recent.")
    start_date: Annotated[date | None, BeforeValidator(_as_date), Field(description="Only since YYYY-MM-DD.")] = None
    category: Annotated[Category, Lowered] = Field("general", description="The kind of results (general).")
    allowed_domains: AllowedDomains = Field(default_factory=list)
    blocked_domains: BlockedDomains = Field(default_factory=list)
    saved: bool = Field(False, description="Use only pages fetched before, not the web.")

    if TYPE_CHECKING:  # Each tool declares these itself, so that they come late in its schema.
        max_age: float | None
        deadline: float | None

    def search_query(self, limit: int = MAX_RESULTS) -> SearchQuery:
        domains = tuple(self.allowed_domains), tuple(self.blocked_domains)
        return SearchQuery(
            self.query, min(limit, MAX_RESULTS), self.freshness, self.start_date, self.category, *domains
        )


def lowered_note(name: str, asked: int | None, most: int) -> tuple[str, ...]:
    """Say that an argument was cut to its limit, since asking for too much is no reason to give nothing."""
    return (f"{name} was lowered to {most}, the most allowed.",) if (asked or 0) > most else ()


def same_call(tool: str, args: Arguments, purpose: str, **changes: Any) -> NextCall | None:
    """Return the same call with some arguments changed, unless repeating it would crowd out the reply."""
    arguments = args.model_dump(mode="json", exclude_defaults=True) | changes
    arguments = {name: value for name, value in arguments.items() if value is not None}
    return NextCall(tool, arguments, purpose) if len(str(arguments)) <= _LONGEST_NEXT_CALL else None


def with_more_tokens(call: Call, tool: str, args: Arguments, budget: Budget, **changes: Any) -> NextCall | None:
    """Return the same call with twice the budget, or as much more as the operator allows."""
    larger = call.budget(2 * budget.limit).limit
    return same_call(tool, args, "More", max_tokens=larger, **changes) if larger > budget.limit else None
