"""The three promises, on generated pages, budgets and model answers."""

import asyncio
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mcp_client import fenced
from tests.site import Response, Site
from websum import Settings, Websum
from websum.core.render import render_json, render_text
from websum.text.tokens import count_tokens

WORDS = [
    "weir",
    "heron",
    "47",
    "not",
    "log_normal",
    "Schleuse",
    "水闸许可",
    "फाटक",
    "🦆",
    "a|b",
    "Vec&lt;T&gt;",
    "x" * 90,
]
seeds, limits = st.integers(0, 10**6), st.one_of(st.integers(100, 260), st.integers(260, 1500))


def generated_page(seed):
    rng = random.Random(seed)

    def words(most):
        return " ".join(rng.choices(WORDS, k=rng.randint(1, most)))

    def many(piece, most):
        return "".join(piece() for _ in range(rng.randint(1, most)))

    shapes = [
        lambda: f"<h2>{words(8)}</h2>",
        lambda: f"<p>{many(lambda: words(12) + '. ', 12)}</p>",
        lambda: f'<p>{words(9)} <a href="/{rng.random()}">{words(3)}</a> {words(9)}.</p>',
        lambda: f"<ul>{many(lambda: f'<li>{words(9)}</li>', 15)}</ul>",
        lambda: f"<pre>{many(lambda: words(6) + chr(10), 30)}</pre>",
        lambda: f"<table><tr><th>Key<th>Value{many(lambda: f'<tr><td>{words(2)}<td>{words(6)}', 25)}</table>",
    ]
    return f"<title>{words(20)}</title><main>{many(lambda: rng.choice(shapes)(), 12)}<p>heron</p></main>"


@pytest.fixture(scope="module")
def place():
    with Site() as site, asyncio.Runner() as runner:
        clients = {}

        def fetch(seed, arguments, **changes):
            key = tuple(changes.items())
            if key not in clients:
                clients[key] = Websum(Settings(allow_private="127.0.0.1", store=False, browser="never", **changes))
            url = site.add(f"/{seed}", generated_page(seed))
            return runner.run(clients[key].call("fetch_url", {"url": url, **arguments}, face="stdio"))

        fetch.site = site
        yield fetch
        for client in clients.values():
            runner.run(client.aclose())


def assert_only_the_pages_text(result):
    """Each line inside the fence is a label, a gap mark, or the page's own."""
    for passage in result.passages:
        for line in passage.text.splitlines():
            assert line in passage.document.markdown
        assert passage.text.strip() in fenced(render_text(result))


@given(
    seeds,
    limits,
    st.sampled_from(
        [
            *({}, {"context": "heron weir"}, {"context": "zebra"}, {"find": "heron"}, {"start": 1}),
            *({"context": "list every heron of Zanzibar"}, {"context": "a bird", "keywords": "heron, zebra"}),
        ]
    ),
    st.sampled_from([{}, {"structured": "slim"}, {"structured": "full", "deep_links": True}]),
)
def test_never_over_budget_and_never_a_misquote(place, seed, limit, asked, changes):
    result = place(seed, {"max_tokens": limit, "links": "inline", **asked}, **changes)
    assert result.status != "error"
    assert count_tokens(render_text(result)) <= limit
    if changes:
        assert count_tokens(render_json(result, slim=changes["structured"] == "slim")) <= limit
    assert_only_the_pages_text(result)
    assert result.passages or result.next or result.notes


@settings(max_examples=25)
@given(seeds, st.integers(130, 1500))
def test_following_the_replies_gives_the_whole_page_once(place, seed, limit):
    arguments, covered = {"start": 1, "max_tokens": limit}, 0
    while arguments:
        result = place(seed, arguments)
        (passage,) = result.passages
        markdown = passage.document.markdown
        assert covered <= passage.start < passage.end and not markdown[covered : passage.start].strip()
        assert count_tokens(render_text(result)) <= limit
        covered, arguments = passage.end, result.next and result.next.arguments
    assert not markdown[covered:].strip()


@settings(max_examples=30)
@given(seeds, st.integers(300, 700), st.sampled_from(["garbles", "invents", "babbles", "is not JSON"]))
def test_no_model_answer_costs_the_page_or_gets_into_it(place, seed, limit, behaviour):
    def model(request):
        lines = json.loads(request.body)["messages"][-1]["content"].splitlines()
        quotes = "\n\n".join(random.Random(seed).choices([line for line in lines if "heron" in line], k=3))
        said = {"garbles": quotes.replace("47", "74").replace("not ", ""), "invents": "The heron owes 74 guineas."}
        event = {"choices": [{"index": 0, "delta": {"content": said.get(behaviour, "guineas " * 900)}}]}
        body = "guineas" if behaviour == "is not JSON" else json.dumps(event)
        return Response(f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream")

    place.site.add("/v1/chat/completions", model)
    arguments = {"context": "heron", "max_tokens": limit, "links": "inline"}
    result = place(seed, arguments, base_url=f"{place.site.origin}/v1", model_name=behaviour)
    assert result.passages and count_tokens(render_text(result)) <= limit
    assert_only_the_pages_text(result)
    assert not re.search(r"guineas| 74 ", fenced(render_text(result)))
