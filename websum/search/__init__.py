"""Web search through ddgs, SearXNG, Brave or Tavily."""

from websum.net.urls import owner_domain as site_of
from websum.net.urls import page_key
from websum.search.query import Category, Freshness, Hit, SearchAnswer, SearchQuery
from websum.search.web_search import WebSearch, provider_names

__all__ = [
    "Category",
    "Freshness",
    "Hit",
    "SearchAnswer",
    "SearchQuery",
    "WebSearch",
    "page_key",
    "provider_names",
    "site_of",
]
