"""Web search through ddgs, SearXNG, Brave or Tavily."""

from websum.search.query import Category, Freshness, Hit, SearchAnswer, SearchQuery
from websum.search.web_search import WebSearch, provider_names

__all__ = ["Category", "Freshness", "Hit", "SearchAnswer", "SearchQuery", "WebSearch", "provider_names"]
