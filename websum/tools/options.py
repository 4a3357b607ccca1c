"""The keyword arguments of each `Websum` method, for type checkers. A test holds them to the tools' own."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Literal, TypedDict

from websum.core.document import Format
from websum.text.links import LinkStyle


class Budgeted(TypedDict, total=False):
    max_tokens: int | None


class _Timed(Budgeted, total=False):
    deadline: float | None


class _Reading(_Timed, total=False):
    max_age: float | None


class _Domains(_Reading, total=False):
    allowed_domains: Sequence[str]
    blocked_domains: Sequence[str]


class _Searching(_Domains, total=False):
    freshness: Literal["day", "week", "month", "year"] | None
    start_date: date | str | None
    category: Literal["general", "news", "science", "code"]
    saved: bool


class _Citing(_Searching, total=False):
    top_k: int | None
    max_pages: int | None
    session_id: str


class _OneSite(_Reading, total=False):
    context: str
    include_paths: Sequence[str]
    exclude_paths: Sequence[str]


class Fetch(Budgeted, total=False):
    context: str
    start: int | None
    find: str
    selector: str
    exclude: str
    format: Format
    links: LinkStyle | None
    max_age: float | None
    timeout: float | None


class Search(_Searching, total=False):
    context: str
    limit: int
    content: Literal["none", "passages", "page"]


class Research(_Citing, total=False):
    objective: str
    sub_queries: Sequence[str]
    depth: Literal["fast", "balanced", "thorough", "deep"]
    auto_retry: bool | None
    response_format: Literal["concise", "detailed"] | None


class Answer(_Citing, total=False):
    context: str
    write: bool


class FindSimilar(_Domains, total=False):
    context: str
    limit: int


class Verify(Budgeted, total=False):
    passages: Sequence[str]
    session_id: str


class Crawl(_OneSite, total=False):
    max_pages: int
    max_depth: int
    restart: bool
    follow_traps: bool


class MapSite(_OneSite, total=False):
    limit: int
    start: int


class Extract(_Reading, total=False):
    context: str
    selector: str


class MarketNews(_Timed, total=False):
    symbols: Sequence[str]
    query: str
    hours: float | None
    limit: int
    include_market: bool
    read: int


class MarketFilings(_Timed, total=False):
    symbol: str | None
    cik: str | int | None
    query: str
    forms: Sequence[str]
    days: int | None
    limit: int


class MarketCalendar(_Timed, total=False):
    days: int | None
    impact: Literal["low", "medium", "high"]
    countries: Sequence[str]
    symbols: Sequence[str]
    include_fed: bool


class MarketSentiment(_Timed, total=False):
    top: int
    short_volume: bool


class MarketPulse(_Timed, total=False):
    symbols: Sequence[str]
    fred_series: Sequence[str]
    basket: str | None
