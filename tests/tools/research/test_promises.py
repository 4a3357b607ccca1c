"""For any budget and any tool that searches: the reply fits, and its passages are the pages' own text."""

import asyncio
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.llm.chat_server import serving_chat
from tests.site import Site
from tests.tools.research.searchable_web import FERRY, LIGHT, TIDES, SearchableWeb, filler
from websum import Websum
from websum.core.render import render_json, render_text
from websum.settings import Settings
from websum.text.tokens import count_tokens

PAGES = {
    "tides": [TIDES, *filler(25), "## Table", "| Tide | Height |\n| --- | --- |\n| spring | 4.2 |\n| neap | 1.9 |"],
    "ferry": [FERRY, "```sh\nferry --tide high\n```", "- The tide turns.\n- The ferry waits.", *filler(8, 40)],
    "light": [LIGHT, "港口的潮汐在大潮时达到4.2米。" * 40, "tide" * 700],
}
CALLS = [
    ("search", {}),
    ("search", {"content": "passages"}),
    ("search", {"content": "page"}),
    ("search", {"saved": True}),
    ("research", {"depth": "fast", "top_k": 2}),
    ("research", {"response_format": "detailed", "sub_queries": ["lamp " * 90, "ferry"]}),
    ("research", {"depth": "deep"}),
    ("answer", {}),
    ("answer", {"write": True}),
    ("find_similar", {}),
    ("verify", {"passages": [TIDES, FERRY]}),
]
questions = st.sampled_from(["harbour tide and island ferry", "港口潮汐", "volcano", "rye dough tide " * 150])


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with Site() as site, serving_chat() as chat, asyncio.Runner() as runner:
        web = SearchableWeb(site, lambda **given: Settings(data_dir=tmp_path_factory.mktemp("data"), **given))
        for name, paragraphs in PAGES.items():
            web.page(name, *paragraphs)
        web.list(f"{site.origin}/gone{'x' * 900}", title="Long " * 90, content="Long " * 400)
        original = web.page("original", TIDES, FERRY, host="localhost", listed=False)
        chat.reply_in_turn(f"{TIDES} [1] The tide reaches the moon [2]. " * 12)
        forms = ("off", "full")
        clients = {form: Websum(web.settings(structured=form, base_url=chat.url, browser="never")) for form in forms}

        def ask(form, tool, question, **arguments):
            subject = {"find_similar": {"url": original}, "verify": {"answer": f"{question} [1]. {TIDES} [2] " * 9}}
            arguments |= subject.get(tool, {"query": question})
            return runner.run(clients[form].call(tool, arguments, interface="http"))

        yield ask
        for client in clients.values():
            runner.run(client.aclose())


@pytest.mark.parametrize(("tool", "arguments"), CALLS)
@settings(max_examples=8)
@given(questions, st.integers(100, 400) | st.integers(400, 3000), st.sampled_from(["off", "full"]))
def test_replies_fit_and_quote_only_the_pages(ask, tool, arguments, question, limit, form):
    result = ask(form, tool, question, max_tokens=limit, **arguments)
    assert result.error is None
    assert count_tokens(render_text(result)) <= limit
    assert form == "off" or count_tokens(render_json(result)) <= limit
    if tool in ("research", "answer") and not result.passages:
        assert result.notes
    if limit >= 500:
        assert not any("does not fit" in note for note in result.notes)
    for passage in result.passages:
        name = passage.document.url.rpartition("/")[2]
        served = "\n".join([f"# {name.capitalize()}", *PAGES.get(name, (TIDES, FERRY))])
        assert all(line in served for line in passage.text.splitlines())
        assert passage.text.strip() in render_text(result)
    spans = sorted((passage.document.ref, passage.start, passage.end) for passage in result.passages)
    assert all(one[0] != other[0] or one[2] <= other[1] for one, other in pairwise(spans))
    numbers = re.findall(r"(?m)^\[(\d+)\] b\d", render_text(result))
    assert len(numbers) == len(set(numbers))
