from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from websum.convert import markdown_document
from websum.core.budget import Budget
from websum.core.document import Region
from websum.core.render import render_text
from websum.core.reply import build_reply
from websum.core.result import NextCall, Result, Source
from websum.text.tokens import count_tokens

LINES = [f"https://example.org/page-{number} Page {number}" for number in range(60)]


def listing(reply):
    listed = reply.add_lines(Source("https://example.org/"), LINES)
    if listed < len(LINES):
        reply.cut_short(f"Listed: {listed}.")


@given(st.integers(100, 1500))
def test_a_listing_fills_its_budget_with_leading_lines_and_says_when_it_was_cut(limit):
    result = build_reply(Budget(limit), listing, Result(summary="A map.", notes=("From the sitemap.",)))
    (source,) = result.sources
    size = count_tokens(render_text(result))
    assert list(source.lines) == LINES[: len(source.lines)]
    assert size <= limit
    if len(source.lines) < len(LINES):
        assert result.truncated and result.notes[0] == f"Listed: {len(source.lines)}." and size > limit * 0.7
    else:
        assert not result.truncated and result.notes == ("From the sitemap.",)


def test_a_share_leaves_room_for_what_follows():
    def write(reply):
        reply.add_lines(Source("https://a.example/"), LINES, share=0.25)
        reply.add_lines(Source("https://b.example/"), LINES, after_passages=True)

    first, second = build_reply(Budget(600), write).sources
    assert 0 < 2 * len(first.lines) < len(second.see_also)


def test_an_offered_call_gives_way_to_the_page():
    call = NextCall("crawl", {"context": "a long question " * 30})

    def write(reply):
        reply.offer(call)
        listing(reply)

    assert build_reply(Budget(1000), write).next == call
    assert build_reply(Budget(150), write).next is None


def test_every_excerpt_of_an_old_manual_carries_its_banner_once():
    banner = "These docs are for Mill 1.4, which is no longer maintained."
    document = markdown_document("https://example.org/", f"{banner}\n\n# Oil\n\nOil it weekly.")
    document = replace(document, regions=(Region("outdated", banner, 0, len(banner)),), id="0123456789", version=1)
    for passage in (document.span(3, 3), document.whole()):
        text = render_text(build_reply(Budget(500), lambda reply, passage=passage: reply.quote([passage])))
        assert text.count(banner) == 1 and "Oil it weekly." in text
