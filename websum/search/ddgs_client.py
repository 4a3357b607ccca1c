"""The ddgs library, with two faults of its engines mended. Importing it is slow, so it is done on first use.

It unquotes every result's URL, which turns `Annual%20Report.pdf` into `Annual+Report.pdf` and `c%23` into `c#`. And it
reads any number in a date from Bing News as days, "5 hours ago" included. The library itself is left as it is, since
the program around websum may use it too.
"""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass
from typing import Any

import httpx
from ddgs.ddgs import DDGS
from ddgs.engines import ENGINES
from ddgs.engines.yahoo_news import extract_date
from ddgs.results import BaseResult, NewsResult, TextResult

from websum.net.proxies import Proxies
from websum.net.transport import tls_context
from websum.settings import Settings


class _KeepsUrl(BaseResult):
    def __setattr__(self, name: str, value: str) -> None:
        (object if name in ("href", "url") else BaseResult).__setattr__(self, name, value)


@dataclass
class _TextResult(_KeepsUrl, TextResult):
    pass


@dataclass
class _NewsResult(_KeepsUrl, NewsResult):
    pass


def _mended(engine: Any) -> Any:
    class MendedEngine(engine):  # type: ignore[misc]
        result_type = _NewsResult if engine.category == "news" else _TextResult

        def extract_results(self, html_text: str) -> Any:
            results = super().extract_results(html_text)
            if (self.category, self.name) == ("news", "duckduckgo"):  # It pays no heed to `result_type`.
                for result, sent in zip(results, json.loads(html_text).get("results", []), strict=True):
                    vars(result)["url"] = sent.get("url")
            return results

        def post_extract_results(self, results: Any) -> Any:
            if (self.category, self.name) != ("news", "bing"):
                return super().post_extract_results(results)
            for result in results:
                result.date = extract_date(result.date)  # Yahoo's reads the unit, and leaves alone what has none.
            return results

    return MendedEngine


class DdgsClient(DDGS):
    def __init__(self, settings: Settings) -> None:
        if bundle := settings.ca_bundle:
            tls_context(settings)  # It names the fault in a bad bundle, which ddgs would not.
        verify = str(bundle) if bundle and bundle.is_file() else True
        super().__init__(
            os.environ.get("DDGS_PROXY") or _proxy(), math.ceil(settings.request_timeout / 2), verify=verify
        )

    def _get_engines(self, category: str, backend: str) -> list[Any]:
        engines = (ENGINES[category][name] for name in backend.split(",") if name in ENGINES[category])
        return [_mended(engine)(self._proxy, self._timeout, verify=self._verify) for engine in engines]


def _proxy() -> str | None:
    if not (proxy := Proxies().choose(httpx.URL("https://duckduckgo.com/"))):
        return None
    return str(proxy.url.copy_with(username=proxy.auth[0], password=proxy.auth[1]) if proxy.auth else proxy.url)
