"""Asking `fetch_url` for a place in a page, by `find`, `#fragment` or block, and following its next calls."""

import json
import re
import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cli.running import websum
from tests.convert.pdf_builder import build_pdf, lines
from tests.mcp_client import connect, fenced, text_of
from tests.tools.fetch.test_fetch import RETRIES, SAMPLE, fetch, ref_of  # noqa: F401
from websum.convert import markdown_document
from websum.excerpt.lookup.exact_text import matchers
from websum.excerpt.lookup.fragments import place_of

# ruff: noqa: F811

HARD_TO_TYPE = """<main><h1>Notes</h1><p>İstanbul café, 1990–1995… ＡＢＣ１２３ non&#8209;breaking مَرْحَبًا ёлка</p>
<p>H<sub>2</sub>O is <del>dry</del> wet: <a href="/files/survey.zip">get it</a>. C is a letter, music at noon.</p>
<table><tr><th>Bird</th><th>Count</th></tr><tr><td>heron</td><td>12</td></tr></table></main>"""
SOURCE = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(300))


async def test_find_falls_back_to_near_matches(site, make_settings):
    url = site.add("/notes", HARD_TO_TYPE)
    near = ["istanbul cafe", "1990-1995...", "ABC123", "non-breaking", "مرحبا", "елка", "H2O", "dry wet", "heron 12"]
    expected = dict.fromkeys([*near, '"heron"'], "1 near match;") | dict.fromkeys(["C++", "cat", '"'], "No match")
    async with connect(make_settings()) as client:
        for wanted, words in (expected | {"café": "1 match;", "survey.zip": "/files/survey.zip"}).items():
            assert words in text_of(await client.call_tool("fetch_url", {"url": url, "find": wanted})), wanted


@pytest.mark.parametrize("wanted", ["名前 77", '"id":77,'])
async def test_find_shows_its_match_in_a_block_that_is_cut(fetch, site, wanted):
    url = site.add("/items", json.dumps([{"id": n, "name": f"名前 {n}"} for n in range(200)]), "application/json")
    text = await fetch(url=url, find=wanted, max_tokens=170)
    assert '"id": 77, "name": "\\u540d\\u524d 77"' in text
    assert "part of 1 of 1 blocks" in text and re.search(r'Read on: fetch_url\(url="ws:\w+@1#b\d+\+\d+"', text)


async def test_a_find_that_fails_leaves_the_choice_to_context(fetch):
    question = "how often is a failed job retried?"
    text = await fetch(find=question, context=question, max_tokens=300)
    assert "No match for find" in text and RETRIES in text


async def test_a_fragment_narrows_find_and_start(fetch):
    assert "1 of 1 blocks" in await fetch(suffix="#retries", find="up to 5", max_tokens=400)
    elsewhere = await fetch(suffix="#retries", find="salted hashes", max_tokens=400)
    assert re.search(r'Elsewhere: fetch_url\(url="ws:\w+@1", find="salted hashes"', elsewhere)
    section = await fetch(suffix="#retries", start=1, max_tokens=400)
    assert RETRIES in section and "the end of this part" in section


async def test_a_start_outside_the_part_reads_the_page_from_there(fetch):
    ref = ref_of(await fetch())
    assert "[b5-" in await fetch(url=f"{ref}#b3-4", start=5, max_tokens=300)
    assert "[b2-" in await fetch(suffix="#retries", start=2, max_tokens=300)


async def test_labels_and_refs_as_models_copy_them(fetch):
    ref = ref_of(await fetch())
    expected = fenced(await fetch(url=f"{ref}#b3-4"))
    for url in (f"{ref} [b3-4]", f"{ref.removeprefix('ws:')}#b3-4"):
        assert fenced(await fetch({"offline": True}, url=url)) == expected
    assert fenced(await fetch(suffix="#b3-4")) == expected
    assert "[b3-" in await fetch(start="[b3-4]", max_tokens=300, timeout=0)
    assert RETRIES in await fetch(url=f"{ref}#retries", max_tokens=400)
    assert RETRIES in await fetch(context=["failed job", "retried"], max_tokens=300)


async def test_a_deep_link_leads_back_to_its_passage(fetch):
    link = re.search(r"<(http\S+#:~:text=\S+)>", await fetch({"deep_links": True}, find="retried up to"))[1]
    text = await fetch(url=link, max_tokens=400)
    assert RETRIES in text and "Dead letters" not in text


async def test_lines_of_a_file(fetch, site):
    url = site.add("/steps.py", SOURCE, "text/plain")
    text = await fetch(url=f"{url}#L402-L405", max_tokens=50_000)
    assert fenced(text).endswith("]\ndef step_100():\n    return 100\n\n\ndef step_101():\n    return 101")
    assert "lines 401-406" in text
    assert "names no section" in await fetch(url=f"{url}#L9999", max_tokens=300)


async def test_a_page_of_a_pdf_that_would_fit_whole(fetch, site):
    pages = [lines(f"The {bird} stands in the river.") for bird in ("heron", "egret", "stork")]
    text = await fetch(url=site.add("/birds.pdf", build_pdf(*pages)) + "#page=2&zoom=100")
    assert "egret" in text and "heron" not in text and "stork" not in text


async def test_a_route_that_was_not_followed_is_named(fetch):
    assert "route is not followed" in await fetch(suffix="#/quickstart")
    assert "route" not in (await fetch(suffix="#/")).rpartition(">")[2]


@pytest.mark.parametrize("context", ["Summarize this page", "What is this page about?", "Extract the main points."])
async def test_a_context_about_the_page_itself_gets_the_outline_and_opening(fetch, context):
    text = await fetch(context=context, max_tokens=500)
    assert "## Security" in text and "fictional job queue" in text and "Nothing matches" not in text


async def test_a_summary_of_a_topic_is_excerpted(fetch):
    assert RETRIES in await fetch(context="summarize what this page says on a failed job retried", max_tokens=300)


async def test_an_outline_with_headings_left_out_says_so(fetch, site):
    url = site.add("/gauges.md", "".join(f"## Gauge {n}\n\nIt stands.\n\n" for n in range(200)), "text/markdown")
    assert "partial outline" in await fetch(url=url, max_tokens=400)


def test_a_page_that_is_not_saved_is_read_to_the_end_of_its_part(site):
    words = [f"gauge{n}" for n in range(90)]
    body = f"# Top\n\n{'Before. ' * 200}\n\n## Middle\n\n{' '.join(words)}\n"
    url = site.add("/private.md", body, "text/markdown", headers={"Cache-Control": "no-store"})
    command, seen = ["fetch", f"{url}#middle", "--max-tokens", "260"], []
    while command:
        done = websum(*command)
        assert done.returncode == 0 and "Before" not in done.stdout, done.stderr
        seen += re.findall(r"gauge\d+", done.stdout)
        command = shlex.split(done.stderr.partition("Read on: ")[2])[1:]
    assert seen == words and site.hits("/private.md") > 1
    masked = websum("fetch", f"{url}?token=hunter2", "--max-tokens", "260").stderr
    assert "with your credentials in the URL" in masked and "hunter2" not in masked


@given(st.lists(st.sampled_from([*"Lb+-019,&=%\\u\"' |é\n", ":~:text=", "page=", "heron", "\\ud800"]), max_size=8))
def test_any_fragment_or_find_stays_within_the_page(pieces):
    document, text = markdown_document("http://example.com/", "# b1\n\nA heron é\n\n```\n\\u00e9\n```"), "".join(pieces)
    if place := place_of(document, text, has_own_lines=True):
        assert 0 <= place.span.start < place.span.end <= len(document.markdown)
    for matcher in matchers(document, text):
        for span in matcher.blocks(1, 3)[0]:
            passage = document.span(*span)
            assert passage.start <= matcher.from_match(passage).start < passage.end


async def test_a_pointer_or_a_name_selects_even_in_a_file_that_fits(fetch, site):
    data = site.add("/mill.json", '{"wheel":{"spokes":12},"stone":{"grit":80}}', "application/json")
    text = await fetch(url=f"{data}#/stone/grit")
    assert 'stone > grit\n"grit":80\n' in text and "spokes" not in text
    text = await fetch(url=site.add("/steps.py", SOURCE, "text/plain") + "#step_7")
    assert "def step_7():\n    return 7\n" in text and "step_8" not in text


@pytest.mark.parametrize("arguments", [{}, {"context": "grit"}, {"find": "grit"}, {"find": "flour"}, {"start": 1}])
async def test_a_fragment_that_selects_nothing_is_always_reported(fetch, site, arguments):
    small = site.add("/mill.json", '{"stone":{"grit":80}}', "application/json")
    large = site.add("/steps.py", f"{SOURCE}grit = 80\n", "text/plain")
    for url in (f"{small}#/stone/size", f"{large}#step_x", f"{large}#:~:text=flour"):
        assert "The #fragment names no" in await fetch(url=url, max_tokens=300, **arguments)


def test_an_anchor_just_above_a_heading_selects_its_section():
    document = markdown_document(
        "", "## Oiling\n\nWeekly.\n\nPart two.\n\n## Taps\n\nOpen them.\n\n## Sweeping\n\nDaily."
    )
    blocks = tuple(block._replace(anchors=("drain",) * (index == 2)) for index, block in enumerate(document.blocks))
    place = place_of(replace(document, blocks=blocks), "drain", has_own_lines=False)
    assert place.span.text == "Part two.\n\n## Taps\n\nOpen them."


PANTRY = "<nav>Opening hours</nav><main><h1>Pantry</h1>{}<p>Saffron is locked away.</p><p>x | y is a pipe.</p></main>"
PANTRY = PANTRY.format("".join(f"<p>Shelf {n} holds flour, in sacks that are tied with twine.</p>" for n in range(80)))


@pytest.mark.parametrize(
    "wanted", ["flour | saffron | truffle", "flour|saffron|truffle", ["flour", "saffron", "truffle"]]
)
async def test_find_takes_several_texts_and_names_those_it_did_not_find(fetch, site, wanted):
    text = await fetch(url=site.add("/pantry", PANTRY), find=wanted, max_tokens=400)
    assert "Saffron is locked away." in text and "Shelf 0 holds" in text
    assert 'Not found on this page: "truffle".' in text and '80 matches of "flour", 1 match of "saffron"' in text


async def test_find_takes_a_text_with_a_bar_as_one_where_the_page_has_it(fetch, site):
    url = site.add("/pantry", PANTRY)
    assert "1 match; 1 of 1 blocks" in await fetch(url=url, find="x | y")
    text = await fetch(url=url, find="saffron | opening hours")
    assert "Opening hours" in text and "Saffron is" in text and "Not found" not in text


async def test_a_fragment_that_is_no_anchor_is_looked_up_as_a_name(fetch, site):
    options = "".join(f"<p>mill.option{n} turns wheel {n}, and is read when the mill starts.</p>" for n in range(300))
    page = f"<main><h1>Options</h1>{options}<p>mill.autoOil oils the stones every night.</p>{options}</main>"
    text = await fetch(url=site.add("/options", page) + "#mill.autoOil", max_tokens=500)
    assert "oils the stones every night" in text and "looked up as a name" in text


async def test_a_name_with_several_definitions_gives_each_with_its_condition(fetch, site):
    source = f"WIDTH = 1\n\nif windows:\n    def lock():\n        first()\n\n{SOURCE}"
    source += "if unix:\n    def lock():\n        second()\n\nif wide:\n    WIDTH = 2\n"
    url = site.add("/locks.py", source, "text/plain")
    text = await fetch(url=f"{url}#lock", max_tokens=500)
    assert all(part in text for part in ("if windows:", "first()", "if unix:", "second()"))
    text = await fetch(url=url, context="definition of WIDTH", max_tokens=500)
    assert all(part in text for part in ("WIDTH = 1", "if wide:", "WIDTH = 2"))


async def test_find_and_fragments_give_the_whole_entry_and_no_more(fetch, site):
    entry = '<hr><p id="set_{0}"><b>SET {0};</b></p><p>Turns on {0}.</p><p>Warning: {0} wears the stones.</p>'
    url = site.add("/set", f"<main><h1>Settings</h1>{''.join(entry.format(f'mode{n}x') for n in range(150))}</main>")
    for arguments in ({"url": f"{url}#set_mode7x"}, {"url": url, "find": "turns on mode7x"}):
        text = await fetch(max_tokens=1000, **arguments)
        assert "SET mode7x" in text and "mode7x wears" in text and "mode8x" not in text and "mode6x" not in text
