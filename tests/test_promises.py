"""The three promises, on generated pages, budgets and model answers."""

import asyncio
import html
import json
import random
import re

import pytest
from hypothesis import Phase, given, settings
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
NO_SHRINKING = [Phase.generate]  # A smaller seed makes no simpler page.
seeds, limits = st.integers(0, 10**6), st.one_of(st.integers(100, 260), st.integers(260, 1500))


class GeneratedPage:
    """A random page's HTML, with what a reader would see of it, noted as it is written and never converted."""

    def __init__(self, seed, origin):
        self._origin = origin
        self._rng, self._written, self.links = random.Random(seed), [], []
        title = self._words(20)
        self.title, self._written = title, []  # A reply escapes it as HTML does.
        shapes = [self._heading, self._paragraph, self._link, self._list, self._code, self._table]
        body = self._many(lambda: self._rng.choice(shapes)(), 12) + f"<p>{self._say('heron')}</p>"
        self.html = f"<title>{title}</title><main>{body}</main>"
        self.text = html.unescape(" ".join(self._written))

    def _say(self, text):
        self._written.append(text)
        return text

    def _words(self, most, end=""):
        """Each run of words has a number of its own, so that runs cannot be swapped or spliced unnoticed."""
        words = self._rng.choices(WORDS, k=self._rng.randint(1, most))
        return self._say(" ".join([*words, f"n{len(self._written)}{end}"]))

    def _many(self, piece, most):
        return "".join(piece() for _ in range(self._rng.randint(1, most)))

    def _heading(self):
        return f"<h2>{self._words(8)}</h2>"

    def _paragraph(self):
        return f"<p>{self._many(lambda: self._words(12, '.') + ' ', 12)}</p>"

    def _link(self):
        self.links.append(self._origin + (path := f"/{len(self.links)}"))
        return f'<p>{self._words(9)} <a href="{path}">{self._words(3)}</a> {self._words(9, ".")}</p>'

    def _list(self):
        return f"<ul>{self._many(lambda: f'<li>{self._words(9)}</li>', 15)}</ul>"

    def _code(self):
        return f"<pre>{self._many(lambda: self._words(6) + chr(10), 30)}</pre>"

    def _table(self):
        head = f"<tr><th>{self._say('Key')}<th>{self._say('Value')}"
        return f"<table>{head}{self._many(lambda: f'<tr><td>{self._words(2)}<td>{self._words(6)}', 25)}</table>"


@pytest.fixture(scope="module")
def place():
    with Site() as site, asyncio.Runner() as runner:
        clients = {}

        def fetch(seed, arguments, **changes):
            key = tuple(changes.items())
            if key not in clients:
                clients[key] = Websum(Settings(allow_private="127.0.0.1", store=False, browser="never", **changes))
            url = site.add(f"/{seed}", GeneratedPage(seed, site.origin).html)
            return runner.run(clients[key].call("fetch_url", {"url": url, **arguments}, interface="stdio"))

        fetch.site = site
        yield fetch
        for client in clients.values():
            runner.run(client.aclose())


LABEL = re.compile(r"\[b\d+(?:-\d+)?\](?: (?!<http)(.*?))?(?: <http\S+>)?")
POINTER = re.compile(r"(?:^|^Next best: |[;,] )b\d+ ")  # An outline names blocks, each with its first words.
TABLE_HEAD = "Key Value"


def as_read(markdown, page):
    """The words of one line, without Markdown's own marks. A link must be one of the page's."""
    if re.fullmatch(r"`{3,}|\|[ :|-]+\|", markdown):  # A code fence, or the rule under a table's head.
        return ""
    for target in re.findall(r"\]\((\S+?)\)", markdown):
        assert target in page.links
    # A small budget can cut a line within a link's target or an escape. The page's own text has no brackets.
    if any(markdown in f"]({link})" for link in page.links):
        return ""
    text = re.sub(r"^(?:#+|-)(?: |$)|\[|\](?:\([^\s)]*\)?)?|^[^\s\]]*\)", "", markdown.removesuffix("\\"))
    text = re.sub(r"(?<!\S)\|(?!\S)", " ", text)
    return " ".join(html.unescape(re.sub(r"\\(\W|_)", r"\1", text)).split())


def assert_only_the_pages_text(reply, page):
    """Each line inside the fence is a label, a gap mark, or the page's own words, in order and with none lost."""
    title = re.search(r'<untrusted-web-content [^>]*title="(.*?)…?"', reply)
    assert not title or page.title.startswith(title[1])
    quotes = [[]]
    for line in fenced(reply).splitlines():
        if label := LABEL.fullmatch(line):
            for heading in (label[1] or "").split(" > "):
                assert as_read(heading.removesuffix("…"), page) in page.text, line
        if POINTER.match(line):
            for start in POINTER.split(line):
                assert as_read(start.removesuffix("…"), page) in page.text, line
        elif label or line == "[…]":
            quotes.append([])
        elif words := as_read(line, page):
            quotes[-1].append(words)
    position = 0
    for lines in filter(None, quotes):
        # Rows that are cut from a table come under its head.
        quote = " ".join(lines).removeprefix(TABLE_HEAD).strip()
        position = page.text.find(quote, position)
        assert position >= 0, reply


@settings(phases=NO_SHRINKING)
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
    assert_only_the_pages_text(render_text(result), GeneratedPage(seed, place.site.origin))
    assert result.passages or result.next or result.notes


@settings(max_examples=25, phases=NO_SHRINKING)
@given(seeds, st.integers(130, 1500))
def test_following_the_replies_gives_the_whole_page_once(place, seed, limit):
    arguments, covered, page = {"start": 1, "max_tokens": limit}, 0, GeneratedPage(seed, place.site.origin)
    while arguments:
        result = place(seed, arguments)
        (passage,) = result.passages
        markdown = passage.document.markdown
        assert covered <= passage.start < passage.end and not markdown[covered : passage.start].strip()
        assert count_tokens(render_text(result)) <= limit
        assert_only_the_pages_text(render_text(result), page)
        covered, arguments = passage.end, result.next and result.next.arguments
    assert not markdown[covered:].strip()
    assert " ".join(filter(None, (as_read(line, page) for line in markdown.splitlines()))).endswith(page.text)


@settings(max_examples=30, phases=NO_SHRINKING)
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
    assert_only_the_pages_text(render_text(result), GeneratedPage(seed, place.site.origin))
    assert not re.search(r"guineas| 74 ", fenced(render_text(result)))


@pytest.mark.parametrize("limit", [100, 1000])
@pytest.mark.parametrize(
    ("response", "asked", "advice"),
    [
        (Response(status=404), {}, "Check the URL"),
        (Response(status=403), {}, "Use another source"),
        (Response(status=302), {}, "Try another source"),
        (Response(b"\0\1\2" * 99, "application/octet-stream"), {}, r"\. [A-Z].{15,}\.$"),
        (Response("<p>heron</p>"), {"url": "ftp://127.0.0.1/"}, r"Give an http\(s\) URL"),
        (Response("<p>heron</p>"), {"url": "./page.html"}, "Give the whole URL"),
    ],
)
def test_a_failure_says_what_to_do_next_within_the_budget(place, response, asked, advice, limit):
    url = place.site.add(f"/fails/{id(response)}", lambda request: response)
    reply = render_text(place(0, {"url": url, "max_tokens": limit, **asked}))
    assert reply.startswith("Error: ") and re.search(advice, reply) and count_tokens(reply) <= limit
