import json

import pytest

from websum.convert.html import convert_html
from websum.core.document import Metadata, View


def metadata(html):
    return convert_html(html, "https://example.com/a/b?x=1", View()).metadata


def linked(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def test_meta_tags():
    assert metadata("""<html lang="EN_GB"><title>Herons
        return | River Notes</title><meta property="og:site_name" content="River Notes">
        <meta NAME="Author" content=" By user_a "><link rel="Canonical" href="/a/b">
        <meta property="article:published_time" content="2024-03-01T08:30:00.000Z">""") == Metadata(
        "Herons return", "user_a", "2024-03-01T08:30:00+00:00", "en-GB", "https://example.com/a/b"
    )


def test_linked_data_with_authors_by_reference():
    article = {"@type": ["NewsArticle"], "author": [{"@id": "#a"}, "user_b"], "datePublished": "2024-03-01"}
    graph = [{"@type": "WebSite"}, article | {"inLanguage": "de"}, {"@id": "#a", "name": "Warden &amp; Co"}]
    assert metadata(linked({"@graph": graph}) + "<h1>Only a heading</h1>") == Metadata(
        "Only a heading", "Warden & Co, user_b", "2024-03-01", "de"
    )


def test_a_paper_lists_every_author():
    tags = "".join(f'<meta name="citation_author" content="user_{letter}">' for letter in "ab")
    assert metadata(tags).author == "user_a; user_b"


@pytest.mark.parametrize(
    ("written", "iso"),
    [
        ("2024/3/1", "2024-03-01"),
        ("March 1st, 2024", "2024-03-01"),
        ("Fri, 01 Mar 2024 08:30:00 GMT", "2024-03-01"),
        ("2024年3月1日", "2024-03-01"),
        ("1-Mar-2024", "2024-03-01"),
        ("2024", "2024"),
        ("03/01/2024", ""),
        ("2024-13-45", ""),
    ],
)
def test_dates(written, iso):
    assert metadata(f'<meta name="date" content="{written}">').published == iso


@pytest.mark.parametrize(
    "html",
    [
        '<script type="application/ld+json">{broken</script>',
        '<script type="application/ld+json">' + "[" * 5000 + "</script>",
        linked([None, 3, {"@type": "Article", "author": [[], {"name": 7}, "\ud800"], "datePublished": {}}]),
        '<meta property="article:author" content="https://social.example/user_a">',
        '<link rel="canonical" href="javascript:go()"><svg><title>Icon</title></svg>',
    ],
    ids=["broken", "deep", "wrong-types", "author-is-a-url", "not-the-pages"],
)
def test_useless_metadata_is_left_empty(html):
    assert metadata(html) == Metadata()
