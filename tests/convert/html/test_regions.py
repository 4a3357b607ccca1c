"""Tabs, entries and version banners are recorded with their bounds, and a page says which manual it is of."""

from pathlib import Path

import pytest

from websum.convert import convert
from websum.convert.html import convert_html
from websum.core.document import Manual, View
from websum.core.download import Download

HERE = Path(__file__).parent
URL = "https://example.com/docs/page.html"
PROSE = "<p>The survey is repeated every spring, and each station records depth, flow and temperature.</p>" * 12


def sample(name):
    return (HERE / f"{name}.html").read_text(encoding="utf-8")


def regions(html, **view):
    document = convert(Download(URL, html.encode(), "text/html; charset=utf-8"), View(**view))
    return [(kind, label, document.markdown[start:end]) for kind, label, start, end in document.regions]


def test_nested_tabs_end_where_their_panels_do():
    python, go = "**Python**\n\n```\ngauge.read()\n```", "**Go**\n\n```\ngauge.Read()\n```"
    assert regions(sample("structure/tabs-nested")) == [
        ("tab", "River", f"**River**\n\nSample each hour.\n\n{python}\n\n{go}"),
        ("tab", "Python", python),
        ("tab", "Go", go),
        ("tab", "Lake", "**Lake**\n\nSample each day."),
    ]


def test_a_pdoc_entry_runs_from_its_signature_to_the_end_of_its_docstring():
    found = {label: text for _, label, text in regions(sample("pages/pdoc"))}
    assert found["class Shelf:"] == "### class Shelf:\n\nA shelf of goods."
    assert found["def add(self, item: Item) -> int:"].endswith("> The new count.")


def test_an_entry_is_its_terms_and_all_of_their_definition():
    html = """<dl><dt><code>-f</code><dt><code>--force</code><dd><p>Overwrites.
    <table><tr><th>A<th>B<tr><td>1<td>2</table><dt>Weir<dd>A dam.<dt>No definition</dl><p>After."""
    assert regions(html) == [
        ("entry", "-f, --force", "`-f`\n\n`--force`\n: Overwrites.\n\n| A | B |\n|---|---|\n| 1 | 2 |"),
        ("entry", "Weir", "**Weir**\n: A dam."),
    ]
    assert regions(html, format="text")[1] == ("entry", "Weir", "Weir\nA dam.")


def test_a_class_holds_its_methods():
    (_, outer, whole), (_, inner, part) = regions(sample("structure/definitions"))[2:]
    assert (outer, inner) == ("class river.Gauge(*args)", "read() → float")
    assert whole.startswith("### class") and whole.endswith(part)


@pytest.mark.parametrize(
    ("name", "label", "end"), [("javadoc", "read", ": the depth"), ("doxygen", "read()", "Metres.")]
)
def test_a_generators_member_is_one_entry(name, label, end):
    [(kind, found, text)] = regions(sample(f"pages/{name}"))
    assert (kind, found) == ("entry", label)
    assert text.startswith("### read") and text.endswith(end)


@pytest.mark.parametrize(
    "banner",
    [
        '<div id="outdated-warning">Diese Dokumentation ist veraltet.</div>',
        '<header><div class="site-Banner">You are viewing an <b>older version</b> of the docs.</div></header>',
        '<nav><p role="alert">This documentation is for an unsupported version of Gauge.</p></nav>',
        "<p>This is an old version of the manual.</p>",
    ],
)
def test_an_old_version_banner_opens_the_page(banner):
    html = f"{banner}<main><h1>Setup</h1>{PROSE}</main>"
    [(kind, label, text)] = regions(html)
    assert (kind, text.replace("**", "")) == ("outdated", f"> {label}")
    assert convert_html(html, URL, View()).text.startswith(f"{text}\n\n# Setup")


@pytest.mark.parametrize(
    "notice",
    [
        '<div data-md-component="outdated" hidden><aside class="md-banner">This is an old version.</aside></div>',
        '<p class="notice">This document describes the stable version. For development docs, go here.</p>',
        '<div class="warning">This function was slow in older versions.</div>',
        '<div class="alert">This page explains how to upgrade from an older version.</div>',
        '<div class="alert">This is an option that is no longer maintained.</div>',
    ],
)
def test_other_notices_are_no_banner(notice):
    assert regions(f"<h1>Setup</h1>{notice}{PROSE}") == []


@pytest.mark.parametrize(
    ("html", "manual"),
    [
        (sample("pages/javadoc"), Manual("javadoc", "2.1.0")),
        (sample("pages/doxygen"), Manual("doxygen", "0.9")),
        (sample("pages/old-version-banner"), Manual("", "1.4")),
        (
            '<title>Gauge 1.1 notes — Gauge 3.2 documentation</title><link href="_static/pygments.css">'
            '<link rel="next" href="use.html">',
            Manual("sphinx", "3.2", "https://example.com/docs/use.html"),
        ),
        (
            "<meta content='Docusaurus v3' name=generator><meta name=docsearch:version content=current>",
            Manual("docusaurus"),
        ),
        ('<title>The 10 best gauges</title><meta name="version" content="7.1">', None),
    ],
)
def test_a_page_names_its_manual(html, manual):
    assert convert_html(html, URL, View()).manual == manual
