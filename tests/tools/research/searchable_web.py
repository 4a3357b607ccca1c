"""Pages on loopback behind a SearXNG-shaped endpoint, for the tools that search."""

import contextlib
import re

import pytest

from tests.mcp_client import connect, text_of
from tests.site import Response

TIDES = "The harbour tide peaks at 4.2 metres during spring tides."
FERRY = "The island ferry leaves the north pier every 40 minutes."
LIGHT = "The lighthouse lamp was converted to electricity in 1932."
FILLER = (
    "Bakers knead rye dough before dawn, lot {0}.",
    "Orchard crews prune the apple rows in winter, block {0}.",
    "Violin makers season spruce for many years, plank {0}.",
)


def filler(count, start=0):
    return [" ".join(line.format(number) for line in FILLER) for number in range(start, start + count)]


class SearchableWeb:
    def __init__(self, site, make_settings):
        self.site, self._make_settings = site, make_settings
        self.results = []
        self.by_query = {}  # Results for the queries that hold a word.
        site.add("/search", self._search)

    def page(self, name, *paragraphs, host="127.0.0.1", listed=True, **options):
        body = f"# {name.capitalize()}\n\n" + "\n\n".join(paragraphs)
        url = self.site.add(f"/{name}", body, "text/markdown", **options).replace("127.0.0.1", host)
        if listed:
            self.list(url, title=name.capitalize(), content=f"Snippet of {name}.")
        return url

    def list(self, url, **fields):
        self.results.append({"url": url, **fields})

    @property
    def queries(self):
        return [r.query["q"] for r in self.site.requests if r.path == "/search" and r.query["pageno"] == "1"]

    def settings(self, **changes):
        own = {"searxng_url": self.site.origin, "tools": "all", "allow_private": "127.0.0.1,localhost"}
        return self._make_settings(**own | changes)

    @contextlib.asynccontextmanager
    async def client(self, shared=False, **changes):
        """Gives a function that calls a tool through MCP and returns its text."""
        async with connect(self.settings(**changes), shared=shared) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert bool(result.is_error) == fails, text_of(result)
                call.envelope = result.structured_content
                return text_of(result)

            yield call

    def _search(self, request):
        urls = next((urls for word, urls in self.by_query.items() if word in request.query["q"]), None)
        return Response({"results": self.results if urls is None else [{"url": url} for url in urls]})


@pytest.fixture
def web(site, make_settings):
    return SearchableWeb(site, make_settings)


def number_of(sentence, reply):
    """The [n] of the passage that holds a sentence."""
    return int(re.findall(r"(?m)^\[(\d+)\] b", reply[: reply.rindex(sentence)])[-1])


def outside_fences(reply):
    return re.sub(r"(?s)<untrusted-web-content.*?</untrusted-web-content>", "", reply)
