"""A search and its answer, in no provider's terms."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Literal

from websum.core.errors import RefusedError
from websum.net.addresses import is_within
from websum.net.secrets import without_credentials
from websum.net.urls import host_in, without_tracking
from websum.settings import Settings
from websum.text.dates import iso_date

Freshness = Literal["day", "week", "month", "year"]
Category = Literal["general", "news", "science", "code"]

_DAYS: dict[Freshness, int] = {"day": 1, "week": 7, "month": 31, "year": 365}
_MAX_CHARACTERS = 400  # Brave and Tavily refuse a longer query.
_MAX_WORDS = 50  # Brave refuses more.
_MAX_SITE_OPERATORS = 5


def today() -> date:
    return datetime.now(UTC).date()


@dataclass(frozen=True, slots=True)
class Hit:
    """One result of a search."""

    url: str  # It holds no secrets, so it may be shown.
    title: str = ""
    snippet: str = ""
    published: str = ""  # The day is written as YYYY-MM-DD.
    author: str = ""
    score: float | None = None  # The scale is the provider's own.
    published_at: datetime | None = None  # It is rough: engines work it out from "5 hours ago", or name no time zone.
    address: str = field(default="", repr=False)  # This is the URL to download, secrets included.

    def __post_init__(self) -> None:
        object.__setattr__(self, "address", self.address or self.url)
        object.__setattr__(self, "url", without_credentials(self.url))

    @classmethod
    def of(
        cls,
        url: object,
        title: object,
        snippet: object,
        published: object = None,
        author: object = None,
        score: object = None,
    ) -> Hit:
        """Build a Hit from a provider's JSON, where any field may be missing, null or of another type."""
        number = float(score) if isinstance(score, int | float) and abs(score) < 1e9 else None
        link, written = without_tracking(_text(url, 8000)), _text(published, 60)
        day, time = iso_date(written), _time(written)
        return cls(link, _text(title, 300), _text(snippet, 1000), day, _text(author, 100), number, time)


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """What to search for, and the filters on its results."""

    text: str
    limit: int = 10
    freshness: Freshness | None = None
    start_date: date | None = None
    category: Category = "general"
    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()
    max_requests: int = 3  # One provider is asked for so many pages of results at most.
    country: str = ""  # This is in upper case.
    language: str = ""  # This is in lower case, perhaps with a region, as in `pt-br`.

    @property
    def base_language(self) -> str:
        return self.language.partition("-")[0]

    @property
    def since(self) -> date | None:
        """The stricter of `freshness` and `start_date`."""
        fresh = today() - timedelta(_DAYS[self.freshness]) if self.freshness else None
        return max(filter(None, (fresh, self.start_date)), default=None)

    @property
    def window(self) -> Freshness | None:
        """The shortest period that reaches back to `since`, for providers that take no date."""
        since = self.since
        return next((name for name, days in _DAYS.items() if since and (today() - since).days <= days), None)

    def admits(self, url: str, published: str = "") -> bool:
        """Providers treat filters as hints, so each result is checked. One without a date passes."""
        host, since, day = host_in(url), self.since, iso_date(published)
        is_allowed = not self.allowed_domains or is_within(host, self.allowed_domains)
        if not is_allowed or is_within(host, self.blocked_domains):
            return False
        return not (since and day and day < since.isoformat())

    def under(self, settings: Settings) -> SearchQuery:
        """Return this query with the operator's locale and domain lists, which a caller cannot widen."""
        asked, granted = self.allowed_domains, settings.allowed_domains
        allowed = asked or granted
        if asked and granted:
            allowed = (*(d for d in asked if is_within(d, granted)), *(d for d in granted if is_within(d, asked)))
        blocked = tuple(dict.fromkeys(self.blocked_domains + settings.blocked_domains))
        allowed = tuple(domain for domain in dict.fromkeys(allowed) if not is_within(domain, blocked))
        if (asked or granted) and not allowed:
            raise RefusedError(
                "domain_not_allowed",
                "No domain is left to search: each allowed one is blocked, or outside the operator's list.",
                "Change allowed_domains or blocked_domains, or ask the operator to change WEBSUM_ALLOWED_DOMAINS.",
            )
        country, language = settings.user_location or "", (settings.search_language or "").replace("_", "-")
        return replace(self, allowed_domains=allowed, blocked_domains=blocked, country=country, language=language)

    def words(self, *, with_sites: bool = True, exclude: str = "-", group: str = "({})") -> str:
        """Return the text to send, cut to what every provider takes, with `site:` operators for short domain lists.

        `exclude` and `group` are how the provider negates an operator, and how it sets alternatives apart.
        """
        sites = ""
        if with_sites and 0 < len(self.allowed_domains) <= _MAX_SITE_OPERATORS:
            sites = " OR ".join(f"site:{domain}" for domain in self.allowed_domains)
            sites = group.format(sites) if len(self.allowed_domains) > 1 else sites
        elif with_sites:
            sites = " ".join(f"{exclude}site:{domain}" for domain in self.blocked_domains[:_MAX_SITE_OPERATORS])
        if len(sites) > _MAX_CHARACTERS // 2:
            sites = ""
        text = " ".join(self.text.split()[: _MAX_WORDS - len(sites.split())])
        text = text.encode(errors="replace").decode()[: _MAX_CHARACTERS - len(sites) - 1]
        return f"{text.strip()} {sites}".strip()


@dataclass(frozen=True, slots=True)
class SearchAnswer:
    """The results of a search, or of one page of it."""

    hits: tuple[Hit, ...] = ()
    provider: str = ""
    suggestions: tuple[str, ...] = ()  # These related queries are text from the web.
    notes: tuple[str, ...] = ()
    partial: bool = False  # Something failed that could have added results.
    more: bool = False  # The provider may have another page.


def _time(written: str) -> datetime | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if ":" in written else ():
        with contextlib.suppress(ValueError, OverflowError):
            time = parse(written)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _text(value: object, limit: int) -> str:
    return " ".join(value[:limit].split()).encode(errors="replace").decode() if isinstance(value, str) else ""
