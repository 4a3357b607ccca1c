"""Strong evidence is about the thing that was asked for."""

import pytest

from tests.tools.research.searchable_web import filler, outside_fences
from websum.text.tokens import count_tokens

QUESTION = "What is the default max_connections of Alderdb?"
OTHER = "The default number of connections is 100, and the max is set at start-up."
RIGHT = "The default of `max_connections` is 151."


@pytest.mark.parametrize("tool", ["answer", "research"])
async def test_evidence_about_something_else_names_what_it_lacks(web, tool):
    web.page("birchdb", OTHER, *filler(5))
    async with web.client(structured="slim") as call:
        said = outside_fences(await call(tool, query=QUESTION))
    assert "strong" not in said and "Not in any quote: max_connections, Alderdb." in said
    assert call.envelope["data"]["not_found"] == ["max_connections", "Alderdb"]


async def test_the_name_without_the_everyday_thing_that_is_asked_of_it_is_not_strong(web):
    web.page("notes", "Alderdb was started with its default options.")
    async with web.client() as call:
        said = await call("answer", query="What is the default size of Alderdb?")
    assert "Evidence: weak" in said and "Not in any quote: size." in said


async def test_names_on_different_pages_are_not_strong(web):
    web.page("birchdb", RIGHT)
    web.page("gossip", "Alderdb has a default mascot with many connections.")
    async with web.client() as call:
        said = await call("research", query=QUESTION)
    assert "Evidence: weak" in said and "Not in the same quote as the rest: " in said


async def test_a_name_in_the_title_or_a_heading_counts(web):
    web.page("alderdb", *filler(30), "## Limits", RIGHT)
    async with web.client() as call:
        assert "Evidence: strong" in await call("answer", query=QUESTION)


async def test_a_rare_word_in_lower_case_is_needed_too(web):
    web.page("ports", "The default port of the server is 21, and the default port can be changed.")
    async with web.client() as call:
        said = await call("answer", query="default port of the memcached server")
    assert "Evidence: weak" in said and "Not in any quote: memcached." in said


async def test_a_comparison_is_graded_by_subject(web):
    web.page("alder", "Alderdb keeps its backups for a week.")
    async with web.client() as call:
        said = await call("research", query="Compare Alderdb and Birchdb backups")
    assert '"Alderdb backups" 100%' in said and "Not in any quote: Birchdb." in said
    assert "Birchdb backups" in web.queries


@pytest.mark.parametrize("tool", ["answer", "research"])
async def test_keywords_find_the_pages_own_words_and_the_reply_ends_with_the_answer(web, tool):
    answer = "Set `idle_expiry` to have dormant sessions evicted."
    web.page("manual", *filler(60), "## Eviction", answer, "## Other", *filler(60, 60))
    async with web.client() as call:
        said = await call(tool, query="how do I log out people who left?", keywords=["dormant", "evicted", "zebra"])
    assert answer in said and count_tokens(said) < 600 and "zebra" not in outside_fences(said)
