"""`fetch_url` through a real MCP client."""

import re
from pathlib import Path

import pytest

from tests.mcp_client import connect, connect_stdio, fenced, text_of
from websum import Websum
from websum.text.tokens import count_tokens

SAMPLE = Path(__file__).parents[3] / "examples/sample.html"
MANUAL = Path("/usr/share/doc/python3/html/library/stdtypes.html")
RETRIES = "A job that fails is retried up to 5 times."


@pytest.fixture
def fetch(site, make_settings):
    url = site.add("/sample", SAMPLE.read_bytes())

    async def call(settings=None, *, suffix="", is_error=False, **arguments):
        async with connect(make_settings(**settings or {})) as client:
            result = await client.call_tool("fetch_url", {"url": url + suffix, **arguments})
        assert result.is_error == is_error, text_of(result)
        return text_of(result)

    return call


def ref_of(text):
    return re.search(r'ref="([^"]+)"', text)[1]


async def test_a_page_that_fits_comes_whole(fetch):
    text = await fetch(context="retries")
    assert RETRIES in text and "salted hashes" in text
    assert "[b" not in text and "newsletter" not in text
    assert count_tokens(text) - count_tokens(fenced(text)) <= 100


@pytest.mark.parametrize("name", ["context", "prompt", "query"])
async def test_a_long_page_is_excerpted(fetch, name):
    text = await fetch(max_tokens=300, **{name: "how often is a failed job retried?"})
    assert RETRIES in text and "salted hashes" not in text
    assert "built-in ranker" in text and re.search(r'fetch_url\(url="ws:\w+@1", start=\d+, max_tokens=300\)', text)
    assert count_tokens(text) <= 300


async def test_arguments_as_small_models_send_them(fetch):
    sent = {"max_tokens": "300", "start": 0, "find": "", "selector": None, "format": "Markdown", "timeout": "30"}
    assert RETRIES in await fetch(context="failed job retried", **sent)


async def test_without_a_context_the_outline_and_opening(fetch):
    text = await fetch(max_tokens=500)
    assert re.search(r"(?m)^b\d+ ## Security$", text) and "fictional job queue" in text
    assert "Pass context" in text
    retries = int(re.search(r"(?m)^b(\d+) ## Retries$", text)[1])
    assert RETRIES in await fetch(max_tokens=300, start=f"b{retries}")


async def test_when_nothing_matches_the_outline(fetch):
    text = await fetch(max_tokens=400, context="zebra xylophone")
    assert "Nothing matches" in text and "## Security" in text and "fictional" not in text


async def test_a_fragment_selects_its_section_of_a_long_page(fetch):
    text = await fetch(suffix="#retries", max_tokens=400)
    assert RETRIES in text and "Dead letters" not in text and "lease" not in text
    assert RETRIES in await fetch(suffix="#Retries", max_tokens=400)
    assert "Dead letters" in await fetch(suffix="#retries")
    assert "names no single section" in await fetch(suffix="#nowhere", max_tokens=400)


async def test_find_ignores_case_spacing_and_markup(fetch):
    text = await fetch(find="BY  calling job.touch()")
    assert "1 match;" in text and "30 seconds" in text and RETRIES not in text
    assert "1 match;" in await fetch(find="See Configuration for what")
    assert "No match" in await fetch(find="zebra")


async def test_find_pages_through_its_matches(fetch):
    everything = re.findall(r"(?m)^\[b(\d+)\]", await fetch(find="broker"))
    seen, start = [], None
    while True:
        text = await fetch(find="broker", max_tokens=250, start=start)
        seen += re.findall(r"(?m)^\[b(\d+)\]", text)
        if not (following := re.search(r"start=(\d+)", text)):
            break
        start = following[1]
    assert seen == everything and start and len(seen) > 5


async def test_a_ref_returns_its_blocks_without_the_network(fetch, site):
    found = await fetch(find="retried up to")
    block, last = map(int, re.search(r"\[b(\d+)-(\d+)\]", found).groups())
    site.routes.clear()
    assert fenced(await fetch({"offline": True}, url=f"{ref_of(found)}#b{block}-{last}")) == fenced(found)
    assert "max_attempts = 8" in await fetch(url=f"{ref_of(found)}#b{last}")
    assert "No match" in await fetch(url=f"{ref_of(found)}#b{block}", find="lease")
    assert RETRIES in await fetch(url=ref_of(found), context="failed job retried", max_tokens=300)
    assert "has no block 999" in await fetch(url=f"{ref_of(found)}#b999", is_error=True)
    assert site.hits("/sample") == 1


async def test_paging_stays_on_its_version(fetch, site):
    first = await fetch(start=1, max_tokens=300)
    site.add("/sample", "<p>All of it has changed.</p>")
    assert "has changed" in await fetch(max_age=0)
    assert "salted hashes" in await fetch(url=ref_of(first), start=re.search(r"start=(\d+)", first)[1])


async def test_links(fetch, site):
    target = f"{site.origin}/configuration.html"
    question = "default configuration beside the journal"
    assert f"[Configuration]({target})" in await fetch()
    assert "See Configuration for" in await fetch(links="strip")
    assert f"[1]: {target}" in await fetch(links="footnote")
    assert "See Configuration for" in await fetch(context=question, max_tokens=400)
    assert target in await fetch(context=f"the link to the {question}", max_tokens=400)


async def test_a_page_that_fits_without_its_link_targets_comes_whole(fetch, site):
    links = "".join(f'<p>Gauge <a href="/{n}/{"reading-" * 10}">{n}</a> stands in the river.</p>' for n in range(20))
    url = site.add("/links", f"<main><h1>Gauges</h1>{links}</main>")
    text = await fetch(url=url, max_tokens=400)
    assert text.count("stands in the river") == 20 and 'links="inline"' in text


async def test_selector_exclude_and_format(fetch):
    assert fenced(await fetch(selector="footer", exclude="a")).strip() == "We use cookies."
    assert "<h2" in await fetch(format="html")
    assert "##" not in await fetch(format="text")


async def test_deep_links(fetch):
    assert "/sample#:~:text=Retries>" in await fetch({"deep_links": True}, find="retried up to")


@pytest.mark.parametrize(
    ("settings", "arguments", "advice"),
    [({}, {"deadline": 0.3}, "a timeout above 0.3"), ({"deadline_ceiling": 0.3}, {"timeout": 60}, "another source")],
)
async def test_the_calls_time_bounds_reading_the_page(fetch, site, settings, arguments, advice):
    text = await fetch(settings, url=site.add("/slow", "<p>Late.</p>", delay=8), is_error=True, **arguments)
    assert "timed out after 0.3 s" in text and advice in text


async def test_the_operators_ceiling_caps_the_argument_alone(fetch):
    assert count_tokens(await fetch({"max_tokens_ceiling": 300}, max_tokens=5000, start=1)) <= 300
    assert count_tokens(await fetch({"max_tokens_ceiling": 300})) > 900


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"url": ""}, "url"),
        ({"colour": "red"}, "no argument 'colour'. Use: url, context"),
        ({"max_tokens": 5}, "max_tokens"),
        ({"start": 999}, "past the end"),
        ({"format": "pdf"}, "'markdown'"),
        ({"selector": ".absent"}, ".absent"),
        ({"suffix": "/missing"}, "404"),
    ],
)
async def test_errors_name_the_cause(fetch, arguments, words):
    text = await fetch(is_error=True, **arguments)
    assert words in text and "Traceback" not in text


@pytest.mark.parametrize("target", [str(SAMPLE), SAMPLE.as_uri(), "-"])
async def test_local_files_are_never_read(fetch, target):
    assert "Tidegate" not in await fetch({"allowed_domains": "127.0.0.1"}, url=target, is_error=True)


async def test_a_local_file_that_the_cli_saved_is_not_served(fetch, make_settings):
    async with Websum(make_settings()) as web:
        ref = (await web.fetch_file(SAMPLE)).sources[0].ref
        assert (await web.fetch(ref)).passages
    assert "Tidegate" not in await fetch(url=ref, is_error=True)


@pytest.fixture
def manual_url(site):
    return site.add("/types", MANUAL.read_bytes())


@pytest.mark.manual
@pytest.mark.skipif(not MANUAL.exists(), reason="needs Debian's python3-doc")
async def test_a_real_manual_page_of_over_50000_tokens(manual_url):
    arguments = {"url": manual_url, "context": "how do I remove a prefix from a string?"}
    async with connect_stdio() as client:
        text = text_of(await client.call_tool("fetch_url", arguments))
    assert "'TestHook'.removeprefix('Test')" in text
    assert count_tokens(text) <= 4096
    assert int(re.search(r"of (\d+) tokens", text)[1]) > 50_000
