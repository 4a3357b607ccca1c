"""What stands in and around an article. The classifier here keeps all long text, so the rules decide."""

import pytest

from tests.convert.html.test_classifier import only_long_text
from websum.convert.html import convert_html
from websum.core.document import View

ARTICLE = '<meta property="og:type" content="article">'
STORY = "".join(
    f"<p>In week {week} the ferry crossed the sound four times a day, and the harbour board counted every fare.</p>"
    for week in range(30)
)
TEASERS = "".join(
    f'<div class="card"><h3><a href="/s/{number}">Another story of the coast, number {number}</a></h3>'
    "<p>A lighthouse keeper looks back on forty winters at the far end of the northern pier.</p></div>"
    for number in range(3)
)
COMMENTS = '<div id="comments"><p>I took that ferry as a child, and I still remember the smell of the engine.</p></div>'


def chosen(html):
    return convert_html(html, "https://example.com/ferry", View(), model=only_long_text()).text


def test_teasers_after_an_article_go_with_their_heading():
    text = chosen(f"<article><h1>The ferry</h1>{STORY}</article><section><h2>More stories</h2>{TEASERS}</section>")
    assert "week 29" in text and "lighthouse" not in text and "More stories" not in text


def test_a_listing_with_an_introduction_keeps_its_cards():
    assert "lighthouse" in chosen(f"{ARTICLE}<div>{STORY[:900]}</div><section>{TEASERS * 9}</section>")


@pytest.mark.parametrize(
    ("head", "stays"),
    [(ARTICLE, False), ("", True), (ARTICLE + '<script type="application/ld+json">{"@type": "QAPage"}</script>', True)],
)
def test_comments_go_from_an_article_and_stay_in_a_thread(head, stays):
    assert ("as a child" in chosen(f"{head}<div>{STORY}</div>{COMMENTS}")) == stays


@pytest.mark.parametrize(
    "facts",
    [
        "<ul><li><strong>Opened</strong> 1921</li><li><strong>Crew</strong> Four</li></ul>",
        "<div><div><p>Opened</p><p>1921</p></div><div><p>Crew</p><p>Four</p></div></div>",
        '<aside class="key-facts"><p>Built in 1921</p><p>Four on board</p></aside>',
        "<div><h2>At a glance</h2><ul><li>Built in 1921</li><li>Four on board</li></ul></div>",
    ],
)
def test_key_facts_stay_however_they_are_marked_up(facts):
    text = chosen(f"<h1>The ferry</h1><div>Share this</div>{facts}<div>{STORY}</div>")
    assert "1921" in text and "Four" in text and "Share" not in text


def test_facts_above_an_article_and_its_captions_stay():
    facts = "<div><div>Opened: 1921</div><div>Crew: Four</div></div>"
    figure = "<figure><figcaption>The ferry at its winter mooring</figcaption></figure>"
    text = chosen(f"<h1>The ferry</h1>{facts}<div>{STORY}{figure}</div>")
    assert "Crew: Four" in text and "winter mooring" in text
