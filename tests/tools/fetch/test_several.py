"""Several URLs in one call, and what `find` sees beyond the main content."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mcp_client import connect, fenced, text_of
from websum.reader.rewrites.packages import _REGISTRIES
from websum.text.tokens import count_tokens
from websum.tools.fetch.arguments import split_targets

FILLER = "".join(f"<h2>Station {n}</h2><p>Reading {n} was taken at dawn and checked twice.</p>" for n in range(150))


def manual(product, limit):
    return f"<title>{product}</title><main>{FILLER}<h2>Limits</h2><p>{product} accepts {limit} connections.</p></main>"


@pytest.fixture
async def fetch(make_settings):
    async def call(url, **arguments):
        async with connect(make_settings()) as client:
            result = await client.call_tool("fetch_url", {"url": url, **arguments})
        return text_of(result), result.is_error

    return call


@pytest.mark.parametrize("written", [list, json.dumps, " ".join, "\r\n".join, ", ".join])
async def test_each_url_answers_in_its_own_fence_within_one_budget(site, fetch, written):
    urls = [site.add(f"/{name}", manual(name, limit)) for name, limit in (("Alder", 100), ("Birch", 151))]
    text, _ = await fetch(written(urls), context="how many connections are accepted?", max_tokens=500)
    alder, birch = text.split("</untrusted-web-content>")[:2]
    assert "Alder accepts 100" in alder and "Birch accepts 151" in birch
    assert count_tokens(text) <= 500


async def test_one_failure_does_not_sink_the_rest(site, fetch):
    text, is_error = await fetch([site.origin + "/gone", site.add("/a", manual("Alder", 100))], context="connections")
    assert not is_error and "Alder accepts 100" in text
    assert re.search(r"(?m)^Error: .*404.*\(URL 1\)$", text)


async def test_when_all_fail_each_reason_is_given(site, fetch):
    text, is_error = await fetch([site.origin + "/gone", site.add("/shut", "No", status=403)])
    assert is_error and re.search(r"404.*\(URL 1\)", text) and re.search(r"403.*\(URL 2\)", text)


async def test_a_short_page_leaves_its_share_to_a_long_one(site, fetch):
    urls = [site.add("/short", "<p>The weir is shut.</p>"), site.add("/long", manual("Alder", 100))]
    text, _ = await fetch(urls, start=1, max_tokens=1000)
    assert "The weir is shut." in text and 800 < count_tokens(text) <= 1000


@pytest.mark.parametrize(("count", "max_tokens", "said"), [(6, 4000, "more than the 5"), (3, 200, "Raise it to 300")])
async def test_too_many_urls_for_a_call_or_its_budget(site, fetch, count, max_tokens, said):
    text, is_error = await fetch([f"{site.origin}/{n}" for n in range(count)], max_tokens=max_tokens)
    assert is_error and said in text and not site.requests


@pytest.mark.parametrize("url", ["https://a.org/Annual Report.pdf", "a.org/search?q=heron weir", "a.org/x#Two words"])
def test_a_space_inside_a_url_does_not_split_it(url):
    assert split_targets(url) == [url]


TARGETS = ["https://a.org/x?y=1#z", "docs.b.io/3/", "www.c.de", "d.com", "ws:3f9a1c2b7d@2#b3-4", "localhost:8000/a b"]
TARGETS += [f"{prefix}:kiln >=4, <5" for prefix in _REGISTRIES]


@given(st.lists(st.sampled_from(TARGETS), min_size=1, max_size=5), st.sampled_from([" ", "\n", " \t", ", ", "\r\n"]))
def test_urls_come_apart_as_they_were_joined(targets, between):
    assert split_targets(between.join(targets)) == targets


async def test_find_looks_in_what_was_dropped(site, fetch):
    menu = '<nav><a href="/a">Pricing for schools</a> <a href="/b">Contact</a></nav>'
    url = site.add("/page", f"<title>Log</title><body>{menu}<main>{FILLER}</main>")
    assert "Pricing for schools" not in (await fetch(url, max_tokens=9000))[0]
    text, _ = await fetch(url, find="pricing for schools")
    assert "Pricing for schools" in fenced(text) and "outside the main content" in text
    assert site.hits("/page") == 2  # One for each call: loopback pages are always asked for again.
    assert "No match for find." in (await fetch(url, find="pricing for zebras"))[0]


@pytest.mark.parametrize("wrong", [{"selector": "p[" + "x" * 7000}, {"format": "y" * 7000}, {"z" * 7000: 1}])
async def test_an_error_that_echoes_a_long_argument_fits(site, fetch, wrong):
    text, is_error = await fetch(site.add("/a", "<p>Weir</p>"), max_tokens=100, **wrong)
    assert is_error and count_tokens(text) <= 100
